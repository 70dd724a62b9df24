"""A study that follows a plan: many concepts, controls by dose, and what predicts importance. It is made in parts."""
