"""Generating apps, building task sets, and each public benchmark's protocol."""
