"""Whole experiments, put together from the other packages."""
