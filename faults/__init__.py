"""Faults planted on purpose, to measure how well the book tests the package."""
