"""Web-Bench (arXiv 2505.07473): the tasks of a project in sequence, each held to its Playwright specs."""
