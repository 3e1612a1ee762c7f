from .candidates import Style as Style
from .classification import fit_classifier as fit_classifier
from .models import Classifier as Classifier
from .models import Regression as Regression
from .network import Network as Network
from .refinement import levenberg_marquardt as levenberg_marquardt
from .regression import fit_table as fit_table
