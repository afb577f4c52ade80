"""What lmprep raises. Each class is also the built-in exception that a caller would expect."""


class Error(Exception):
    """The base of all that lmprep raises."""

    path: str = ""
    """The file concerned, if any."""
    line: int = 0
    """The line concerned, from 1, or else 0."""


class UsageError(Error, ValueError):
    """The arguments are wrong or contradict each other."""


class DataError(Error, ValueError):
    """An input is malformed, damaged or past a limit."""


class NotFoundError(Error, FileNotFoundError):
    """An input does not exist."""


class ExistsError(Error, FileExistsError):
    """The call would replace or invalidate something that it may not."""


class FileError(Error, OSError):
    """The operating system refused an operation."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out."""


class DataWarning(UserWarning):
    """The call went on, but its result may not be what was meant."""
