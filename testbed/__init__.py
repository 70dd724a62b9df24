"""Measure how much a chess concept matters to a Stockfish 15.1 net. See `testbed.api`."""
