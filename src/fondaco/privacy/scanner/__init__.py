"""Judges fields by their names, their neighbours and samples of their values."""
