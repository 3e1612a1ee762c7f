from .activations import Langevin as Langevin
from .activations import Shrinkage as Shrinkage
from .transforms import DWT as DWT
from .transforms import IDWT as IDWT
from .wavelons import Wavelons as Wavelons
from .wbnn import WBNN as WBNN
