"""The kinds of thing that a product can hold, and their uses."""
