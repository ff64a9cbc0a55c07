"""What every other package builds on: errors, the time step, kernels and sharded analyses."""
