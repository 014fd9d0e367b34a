"""The HTML report. Jinja escapes all text, and the page's policy lets no script run but its own."""
