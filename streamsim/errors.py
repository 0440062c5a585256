"""What streamsim raises for bad input. Any other exception is a fault of ours or of the system."""


class InputError(ValueError):
    """A value, setting, file or record cannot be used. The message says why.

    Example:
        >>> from streamsim import Monitor
        >>> try:
        ...     Monitor().update("pump-1", "high")
        ... except InputError as error:
        ...     print("'high'" in str(error))
        True
    """


class InputTypeError(InputError, TypeError):
    """An input is of the wrong type, such as text in place of a number."""


class ChannelError(InputError):
    """A point has another number of channels than its series or its rules."""
