"""Advice to owners, from how their tables are really used."""
