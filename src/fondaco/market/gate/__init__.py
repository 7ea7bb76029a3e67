"""Refuses changes that would break another tenant."""
