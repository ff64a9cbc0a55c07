"""A server's datasets and jobs, from Python."""
