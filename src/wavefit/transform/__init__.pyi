from .decimated import Coefficients as Coefficients
from .decimated import dwt as dwt
from .decimated import idwt as idwt
from .filters import FilterBank as FilterBank
from .filters import filter_bank as filter_bank
from .layout import Band as Band
from .stationary import Frame as Frame
