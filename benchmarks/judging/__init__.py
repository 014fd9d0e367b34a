"""The time, memory and tokens that judging takes. docs/measurements.md has the figures."""
