"""One small table of rows and one of steps, for statistics, filters and search."""
