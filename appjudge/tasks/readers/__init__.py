"""Reading tasks, apps and tables from files as people really save them."""
