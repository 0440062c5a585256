from .codec import Codec as Codec
from .codec import Points as Points
from .codec import RawRecord as RawRecord
from .codec import Reading as Reading
from .codec import register_format as register_format
