"""A run's failures as tests for @playwright/test, which run without appjudge."""
