"""What depends on what: one graph, from definitions, queries and what other tools report."""
