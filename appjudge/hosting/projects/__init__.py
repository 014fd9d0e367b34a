"""Apps that need a compiler or a server of their own: installing, building and running them in a sandbox."""
