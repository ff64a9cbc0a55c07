"""What is kept: rows in SQLite or PostgreSQL, and NetCDF files in the data folder."""
