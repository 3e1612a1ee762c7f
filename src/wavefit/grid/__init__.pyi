from .besov import besov_norm as besov_norm
from .besov import smoothness as smoothness
from .denoiser import denoise as denoise
from .fit import fit_grid as fit_grid
from .function import GridFunction as GridFunction
