"""Replays an admin's own questions and scores the answers."""
