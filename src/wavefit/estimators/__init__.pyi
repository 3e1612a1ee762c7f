from .classifier import WaveletClassifier as WaveletClassifier
from .density import WaveletDensity as WaveletDensity
from .regressor import WaveletRegressor as WaveletRegressor
