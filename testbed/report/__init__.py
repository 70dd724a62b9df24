"""Shows stored results; computes nothing."""
