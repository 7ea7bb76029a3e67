"""Removes people from every copy of their data."""
