"""What a net thinks a concept is worth, and how to make it think otherwise."""
