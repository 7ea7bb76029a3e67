"""Ways in other than posted events."""
