"""Errors that more than one part of the package raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A mistake of the user's. The command line prints it on one line and exits with 2."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with a guess at what was meant."""
    names = list(known)
    close = get_close_matches(str(name).lower(), names, n=1)
    fix = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return UsageError(f"unknown {kind} {name!r}; {fix}")
