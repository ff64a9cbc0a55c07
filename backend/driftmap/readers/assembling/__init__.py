"""From the variables of many files to one variable each, on one grid and one time axis."""
