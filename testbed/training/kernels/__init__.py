"""The CPU's training step, as numba kernels. The tests hold every gradient against torch_backend.py."""
