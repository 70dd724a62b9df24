"""Data in, net out."""
