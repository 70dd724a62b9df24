"""Where values of positions come from: a net, an engine or a table."""
