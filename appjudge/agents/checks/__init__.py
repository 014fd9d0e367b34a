"""The built-in checks. Each agent lists the ones that are run on its evidence."""
