"""Failures that users can put right, and how they are worded."""

import errno
import shlex
import sys

FREE_SPACE = "Free some space, or write to another disk."


class UserError(Exception):
    """The message names the file or key and the remedy. The command line shows it without a traceback."""


def explain(error: BaseException) -> str:
    """A line or two for people."""
    if isinstance(error, UserError):
        # A data loader re-raises a worker's error with the worker's traceback in front of the message.
        return str(error).rpartition(f"{UserError.__name__}: ")[2].strip()
    if is_disk_full(error):
        return f"The disk is full. {FREE_SPACE}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return f"{type(error).__name__}: {error}"


def one_line(error: BaseException) -> str:
    """A library's message on one line, to be quoted in ours."""
    return " ".join(str(error).split())


def is_disk_full(error: BaseException) -> bool:
    """Whether the error, or the one that caused it, comes from a full disk, a quota or a limit on a file's size."""
    return any(
        getattr(each, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) for each in (error, error.__cause__)
    )


def missing_extra(feature: str, extra: str) -> UserError:
    """The command names this interpreter, so pip only adds to the yolov1 that is there, even an editable one."""
    return UserError(f"{feature} needs an extra: {shlex.quote(sys.executable)} -m pip install 'yolov1[{extra}]'")
