"""Rankings with error bars, and agreement with people, for run folders and for anyone's score table."""
