"""Events on their way in: parsing, the inbox, the flusher and the quarantine."""
