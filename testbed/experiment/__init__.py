"""Experiments, from the user's request to stored results. Start reading at run.py."""
