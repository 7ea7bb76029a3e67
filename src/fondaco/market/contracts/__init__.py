"""What a published dataset promises, and whether it holds."""
