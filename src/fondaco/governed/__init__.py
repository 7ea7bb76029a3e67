"""The one door: what a given reader gets of a given table."""
