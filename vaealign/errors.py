"""The errors that users can mend. Each message is one line that names the place and the cause."""


class VaealignError(Exception):
    """Bad input, or a missing or damaged model."""


class UsageError(VaealignError):
    """A wrong call: an option out of range, or options that do not go together."""
