"""The exceptions that tools raise on purpose."""


class ToolError(Exception):
    """A failure whose message both a model and a person may read, so it holds no secret."""


class NotSetUpError(ToolError):
    """From a health check: Deskmate runs without this, but the operator should know."""


class BadInputError(ToolError):
    """The fault is in what the tool was given, so a corrected call may succeed."""
