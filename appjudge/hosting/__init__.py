"""Getting an app ready to open: its files, its libraries, its build and the sandbox."""
