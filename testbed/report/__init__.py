"""Words, tables and figures from stored results. It computes no statistic: experiment/ does."""
