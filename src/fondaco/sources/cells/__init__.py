"""Turns a grid of cells, from a CSV file or a sheet, into events with one kind of value to a column."""
