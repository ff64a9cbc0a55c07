"""What the field estimators share: increments summed by state, over windows of time."""
