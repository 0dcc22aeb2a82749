"""Runs stages two and three for each series: here, on workers, or from the cache."""
