from ._stores import gap_codes as gap_codes
from ._stores import open_array as open_array
from .arrays import denoise as denoise
from .files import denoise_file as denoise_file
