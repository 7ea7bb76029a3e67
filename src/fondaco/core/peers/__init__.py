"""How the nodes of one installation know of each other, share work and take turns."""
