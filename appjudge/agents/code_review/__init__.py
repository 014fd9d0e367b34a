"""The code-review agent."""
