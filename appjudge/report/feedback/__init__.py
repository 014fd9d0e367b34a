"""All that a person or a program needs in order to fix one app."""
