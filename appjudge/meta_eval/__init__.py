"""Measuring the judge: seeded faults, ablations and WebTestBench."""
