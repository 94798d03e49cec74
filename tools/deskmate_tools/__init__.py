"""Plain typed code that the domains use as tools. It knows nothing of agents or Slack."""
