"""Checks an installation from outside, whether or not it is running, and changes nothing."""
