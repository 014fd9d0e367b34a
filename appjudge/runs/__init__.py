"""The record of a judged app, the run folder, and the work of filling it."""
