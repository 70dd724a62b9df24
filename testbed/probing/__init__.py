"""What can be read from a net's activations."""
