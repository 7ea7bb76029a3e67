"""The short-lived process that reads one file, so that no file can stall or crash the server."""
