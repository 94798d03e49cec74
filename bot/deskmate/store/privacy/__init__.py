"""Who may read what, and when it is removed. Start at `views`."""
