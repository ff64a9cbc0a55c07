"""How well a fit predicts held-out time, and where its noise has the wrong size."""
