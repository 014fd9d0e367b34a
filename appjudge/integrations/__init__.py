"""Thin adapters over `Judge`, for the programs that call it."""
