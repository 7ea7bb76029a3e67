"""A module for each command, or for each noun and its subcommands."""
