"""The stated limits. Each lies well above real use, and input past one is refused at once."""

MAX_WINDOW = 1 << 20
MAX_HISTORY = 1 << 22
MAX_CHANNELS = 256
MAX_RULES = 10_000
MAX_COUNTER_EXAMPLES = 1000  # in a rule's `unless`
MAX_SERIES = 10_000_000
MAX_NAME_LENGTH = 4096  # with its labels
MAX_GRID_STEPS = 10_000  # in `max_gap` and in `lateness`
MAX_BODY_BYTES = 16 << 20  # of a request, once it is decompressed
MAX_RECORD_POINTS = 1_000_000  # of a record of metrics
MAX_RULES_FILE_BYTES = 64 << 20

DEFAULT_HISTORY = 8192
DEFAULT_MAX_SERIES = 100_000
DEFAULT_MAX_IDLE = 3600.0
