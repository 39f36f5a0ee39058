"""The one error type that callers need to catch."""


class GpualignError(ValueError):
    """Input or settings that gpualign cannot work with. The message is one line, for people."""
