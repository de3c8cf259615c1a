"""The errors that users are meant to read."""


class DataError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class NotFoundError(DataError, FileNotFoundError):
    """A dataset, row or screenshot that was asked for is not there."""


class WriteError(DataError, OSError):
    """An output could not be written, and none of it was kept."""
