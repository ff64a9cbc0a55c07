"""From the paths that a user gives to open files: patterns, archives and what is held while reading."""
