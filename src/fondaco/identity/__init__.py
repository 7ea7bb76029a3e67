"""Tenants, users, service accounts, groups and tokens."""
