"""Finds personal data, protects it, and erases it on request."""
