"""Queries and the warehouses that run them."""
