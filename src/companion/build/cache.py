"""Executed notebooks, stored under a hash of everything that could change them."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from companion._files import write_whole
from companion._paths import DATA, PACKAGE

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "matplotlib", "jupyter-book")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def fingerprint(root: Path, files: Iterable[Path]) -> str:
    """A hash of the names and contents of `files`."""
    found = {}
    for file in files:
        if file.is_file() and "__pycache__" not in file.parts:
            with file.open("rb") as content:
                name = file.relative_to(root).as_posix()
                found[name] = hashlib.file_digest(content, "sha256").hexdigest()
    return digest(found)


@cache
def environment() -> str:
    """A hash of the package's source, the data, and the versions of what they run on."""
    return digest(
        fingerprint(PACKAGE, PACKAGE.rglob("*.py")),
        fingerprint(DATA, DATA.rglob("*")),
        [version(library) for library in _LIBRARIES],
        sys.version,
    )


def numba_folder(cache: Path) -> Path:
    """Where compiled code goes.

    Numba notices an edit to a function's own file, but not to a function that it calls from
    another. So any edit to jitted code gets a new folder.
    """
    jitted = (file for file in PACKAGE.rglob("*.py") if b"from numba import" in file.read_bytes())
    return cache / "numba" / fingerprint(PACKAGE, jitted)


def key(source: str, parameters: dict[str, Any]) -> str:
    """The name of the entry for one run. A parameter that names a file brings in its contents."""
    paths = [Path(v) for v in parameters.values() if isinstance(v, str) and os.path.isfile(v)]
    return digest(source, parameters, [fingerprint(p.parent, [p]) for p in paths], environment())


def load(file: Path) -> dict[str, Any] | None:
    """The entry in `file`, or None if it is missing or damaged."""
    try:
        stored = json.loads(file.read_bytes())
        return stored["entry"] if stored["checksum"] == digest(stored["entry"]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def save(file: Path, entry: dict[str, Any]) -> None:
    write_whole(file, json.dumps({"checksum": digest(entry), "entry": entry}).encode())
