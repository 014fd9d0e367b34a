"""The inputs of judging: tasks, checkpoints, steps and apps, and the readers of their files."""
