"""Stockfish 15.1's net: its shape, its file and its integer forward pass."""
