"""Judging on Ray: the same graph in worker processes, while the driver keeps the models and the run folder."""
