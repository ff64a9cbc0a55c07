"""The estimators of one series, one module each."""
