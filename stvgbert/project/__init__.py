"""A project folder: its parameters, its paths, its locks, and making a new one."""
