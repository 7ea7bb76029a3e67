"""Telling people: an inbox for each, and deliveries by webhook and mail."""
