from .filters import FilterBank as FilterBank
from .filters import filter_bank as filter_bank
