"""Mistakes in the set-up, which the operator can fix."""


class SetupError(Exception):
    """Its message names the setting and the fix, and holds no secret."""
