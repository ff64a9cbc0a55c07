"""The sampling error of a field's drift and diffusion."""
