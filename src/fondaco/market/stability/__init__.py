"""Grades products by themselves."""
