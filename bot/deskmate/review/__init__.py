"""Reviewing runs: who may, what they see and what they can do. Slack and the browser share this."""
