"""Users' SQL, checked against an allow-list and run in confined worker processes."""
