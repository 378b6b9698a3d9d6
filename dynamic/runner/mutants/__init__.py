"""Writes cheats and honest rewrites of a reference, and labels them without the probes' help."""
