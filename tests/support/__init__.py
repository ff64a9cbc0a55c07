"""Fixtures that run Driftmap's real processes."""
