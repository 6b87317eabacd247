"""The error that users see."""


class NexturlError(Exception):
    """A fault that the user can mend. Its message names the cause, then the remedy."""
