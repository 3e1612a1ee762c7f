from .classifier import WaveletClassifier as WaveletClassifier
from .regressor import WaveletRegressor as WaveletRegressor
from .density import WaveletDensity as WaveletDensity
