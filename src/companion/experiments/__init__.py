"""Protocols that chapters share: folds, coverage trials and comparisons."""
