"""Failures that users can put right, and how they are worded."""


class UserError(Exception):
    """The message names the file or key and the remedy. The command line shows it without a traceback."""


def explain(error: BaseException) -> str:
    """A line or two for people."""
    if isinstance(error, UserError):
        # A data loader re-raises a worker's error with the worker's traceback in front of the message.
        return str(error).rpartition(f"{UserError.__name__}: ")[2].strip()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return f"{type(error).__name__}: {error}"
