"""Searches for the machine with the least bound."""
