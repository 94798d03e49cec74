"""The domains that Deskmate ships, and the contract that any domain meets."""
