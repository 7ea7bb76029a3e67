"""The part of the graph that a reader has unfolded around one table."""
