from .classifier import WaveletClassifier as WaveletClassifier
from .regressor import WaveletRegressor as WaveletRegressor
