"""The REST interface. Routes translate; the rules live in the services."""
