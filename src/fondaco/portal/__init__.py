"""The web interface. Pages call the services that the REST routes call, and render on the server."""
