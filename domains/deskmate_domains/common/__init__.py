"""Tools and helpers that more than one domain uses."""
