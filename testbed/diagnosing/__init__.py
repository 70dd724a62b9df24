"""Finds where two nets differ, without being told where to look."""
