"""The pages at `/review`."""
