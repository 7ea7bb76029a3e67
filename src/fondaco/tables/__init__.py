"""Table names, Delta storage and its upkeep."""
