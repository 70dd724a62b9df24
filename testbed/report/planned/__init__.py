"""The report of a planned study."""
