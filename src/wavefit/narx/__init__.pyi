from .estimator import NARX as NARX
from .model import DivergenceError as DivergenceError
from .model import NARXModel as NARXModel
from .model import Stepper as Stepper
from .report import Report as Report
from .report import fit_percent as fit_percent
