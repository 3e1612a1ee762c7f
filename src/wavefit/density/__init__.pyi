from .fit import fit_density as fit_density
from .fit import haar_density as haar_density
from .model import Density as Density
