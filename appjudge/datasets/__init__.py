"""Generating apps, and building task sets."""
