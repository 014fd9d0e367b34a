"""Supplies the libraries that apps load from CDNs, since pages have no network. Start at `assets.py`."""
