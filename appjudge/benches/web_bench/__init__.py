"""Web-Bench (arXiv 2505.07473): an agent does a project's tasks in order, and Playwright specs test each one."""
