"""Products: published, found, agreed on, and kept from breaking."""
