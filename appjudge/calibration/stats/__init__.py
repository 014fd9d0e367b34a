"""The statistics: pure functions over arrays, which know nothing of runs, browsers or models."""
