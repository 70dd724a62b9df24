"""A study that follows a plan: many concepts, controls by dose, and an analysis that was fixed before any game."""
