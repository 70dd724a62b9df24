"""Concepts: vectorised predicates shared by training filters, probe labels and openings."""
