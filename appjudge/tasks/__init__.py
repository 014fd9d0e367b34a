"""What was asked and what came back: tasks, checkpoints, steps and apps, and their readers."""
