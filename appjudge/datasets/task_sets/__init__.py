"""Building a task set: drafting it from raw requests, expanding, balancing and decontaminating it."""
