"""The command line, and the Python client that its remote commands use."""
