"""Judging on Ray: the same graph in worker processes, with the models and the run folder left at home."""
