"""The libraries that apps load from CDNs. Pages have no network, so these are got for them. Start at `shelf.py`."""
