"""The errors that revwrap reports to its user as one message."""


class RevwrapError(Exception):
    """Something went wrong that is not the input's fault. The command exits with status 1."""


class InputError(RevwrapError):
    """A file or setting cannot be used. The message names the cause and the remedy. Status 2."""
