"""Searches the reference for data under which each of its parts changes the result."""
