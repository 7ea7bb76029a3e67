"""What usage costs, and who pays."""
