"""Results as files: CF NetCDF of any size, and CSV."""
