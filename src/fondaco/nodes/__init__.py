"""What the operator and an autoscaler learn of the nodes."""
