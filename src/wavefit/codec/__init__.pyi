from .arrays import compress as compress
from .arrays import decompress as decompress
from .container import MAGIC as MAGIC
from .container import Header as Header
from .container import read_header as read_header
