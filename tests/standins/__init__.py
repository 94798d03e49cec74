"""Loopback servers that play Slack, the model provider and the travel services."""
