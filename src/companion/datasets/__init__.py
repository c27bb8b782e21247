"""The data sets of the thesis and the talk, and their printed tables. Nothing is downloaded."""

from companion.datasets.shipped import Corpus, corpus, feature_names, load, names, published

__all__ = ["Corpus", "corpus", "feature_names", "load", "names", "published"]
