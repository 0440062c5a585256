from .libraries import is_frame as is_frame
from .recording import Recording as Recording
from .recording import as_recording as as_recording
