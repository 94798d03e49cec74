"""Decides which domain gets a message."""
