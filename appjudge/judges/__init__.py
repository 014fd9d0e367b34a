"""From evidence to verdicts, scores and an outcome."""
