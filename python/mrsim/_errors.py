"""The command line's errors and warnings, as Python's."""


class Error(Exception):
    """The base of mrsim's exceptions."""

    __module__ = "mrsim"


class InputError(Error, ValueError):
    """A scenario, a file or an argument is wrong. The command line exits with 2 for these."""

    __module__ = "mrsim"


class RunError(Error, RuntimeError):
    """The input is sound, but the work could not be finished. The command line exits with 3 for these."""

    __module__ = "mrsim"


class ResultWarning(UserWarning):
    """A reason to doubt a result, such as a run that reached no steady state."""

    __module__ = "mrsim"
