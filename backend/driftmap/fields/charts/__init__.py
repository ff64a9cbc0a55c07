"""The charts of gridded results: each binds a table to the builders in ``figures``."""
