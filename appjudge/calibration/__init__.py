"""Rankings with confidence intervals, and agreement with human labels, for run folders and for any score table."""
