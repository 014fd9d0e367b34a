"""A contained Chromium: pages with a frozen clock, the steps that act on them, and what they show."""
