"""Finding products, and judging them before asking."""
