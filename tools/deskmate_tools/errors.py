"""The one exception that tools raise on purpose."""


class ToolError(Exception):
    """A failure whose message both a model and a person may read, so it holds no secret."""
