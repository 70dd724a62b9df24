"""Seeded games, training data and openings that need no download."""
