"""Fondaco: send events, query them at once."""

__version__ = "0.1.0"
