"""The figures of the results of one series."""
