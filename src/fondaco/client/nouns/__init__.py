"""A module for each noun: its typed answers and its calls, in the words of the command line."""
