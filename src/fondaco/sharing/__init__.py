"""Third parties: read-only tenants, and Delta Sharing."""
