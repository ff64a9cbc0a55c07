"""What is done to the data before an analysis: resampling, masking and transforms."""
