"""Loads a model and calls it, inside the sandbox. The supervisor decides everything else."""
