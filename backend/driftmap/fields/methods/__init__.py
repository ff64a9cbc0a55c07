"""The estimators of a field's drift and diffusion, one module each."""
