"""What every family of kernels builds on."""
