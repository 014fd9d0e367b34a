"""The time, memory and tokens that judging takes. docs/performance.md has the figures."""
