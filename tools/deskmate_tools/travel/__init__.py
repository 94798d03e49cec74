"""Places, weather, fares and travellers."""
