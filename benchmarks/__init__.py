"""Measurements of appjudge itself. Run each with `python -m benchmarks.NAME`."""
