"""The dynamic-interaction agent."""
