"""Typed tables from JSON events: inference, names, and the cache that makes them fast."""
