"""Testing the judge on apps that were edited: some edits break them, and some change nothing."""
