"""Executed notebooks, stored under a hash of everything that could change them."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from companion._files import write_whole
from companion._paths import DATA, PACKAGE

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "matplotlib", "jupyter-book")
_DIGEST = "[0-9a-f]" * 24
RUN_BYTES = 500_000_000
COMPILED_VERSIONS = 3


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
def package() -> str:
    """A hash of the package's source and data, the same in a checkout and an installed copy."""
    source = (f for f in PACKAGE.rglob("*.py") if not f.is_relative_to(PACKAGE / "_shipped"))
    data = (f for f in DATA.rglob("*") if not f.name.startswith("."))
    return digest(fingerprint(PACKAGE, source), fingerprint(DATA, data))


@cache
def environment() -> str:
    """A hash of the package's source, the data, and the versions of what they run on."""
    return digest(package(), [version(library) for library in _LIBRARIES], sys.version)


def numba_folder(cache: Path) -> Path:
    """Where compiled code goes.

    Numba notices an edit to a function's own file, but not to a function that it calls from
    another. So any edit to jitted code gets a new folder.
    """
    jitted = (file for file in PACKAGE.rglob("*.py") if b"from numba import" in file.read_bytes())
    return cache / "numba" / fingerprint(PACKAGE, jitted)


def named_files(parameters: dict[str, Any]) -> dict[str, Path]:
    """The values, and the items of lists, that name a file."""
    items = (i for v in parameters.values() for i in (v if isinstance(v, list) else [v]))
    paths = {item: os.path.expanduser(item) for item in items if isinstance(item, str)}
    return {item: Path(path) for item, path in paths.items() if os.path.isfile(path)}


def key(source: str, parameters: dict[str, Any]) -> str:
    """The name of the entry for one run. A parameter that names a file brings in its contents."""
    paths = named_files(parameters).values()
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


def keep_first(file: Path, entry: dict[str, Any]) -> dict[str, Any]:
    """Save `entry` unless another build got there first, and return the one that is kept.

    Builds that ran a chapter at the same time then publish the same site.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.parent.with_suffix(".lock")):
        if earlier := load(file):
            return earlier
        save(file, entry)
        return entry


def touch(path: Path) -> None:
    """Note that an entry is in use, so that `prune` comes to it last."""
    with suppress(OSError):
        os.utime(path)


def prune(folder: Path) -> None:
    """Delete the entries that were used longest ago, until the cache is within its limits."""

    def newest(pattern: str) -> list[Path]:
        return sorted(folder.glob(pattern), key=os.path.getmtime, reverse=True)

    with suppress(OSError):  # another build may be pruning too
        total = 0
        for file in newest(f"runs/*-{_DIGEST}.json"):
            if (total := total + file.stat().st_size) > RUN_BYTES:
                file.unlink()
        for compiled in newest(f"numba/{_DIGEST}")[COMPILED_VERSIONS:]:
            shutil.rmtree(compiled)
