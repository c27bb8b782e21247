"""Plant faults in a copy of the package, one at a time, and see whether a claim fails.

    python -m faults.run [--jobs N] [FAULT ...]

With no names it plants them all, and rewrites the table that the book shows. The exit status is 1
if the chapters catch less than 90%. A crash is not a catch: only a failed claim is.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from typing import NamedTuple

from companion._errors import unknown
from companion._files import write_whole
from companion.build.book import copy_sources
from companion.build.execute import cores
from faults.catalogue import FAULTS, Fault

ROOT = Path(__file__).resolve().parents[1]
TABLE = ROOT / "book/reference/benchmarks/faults.md"
GOAL = 0.9
_SECONDS = 900  # a fault can make a loop endless


class Trial(NamedTuple):
    """`claim` is the key of the one that failed, if any. Otherwise `note` says what happened."""

    fault: Fault
    claim: str = ""
    note: str = "survived"


def copy_project(target: Path) -> Path:
    copy_sources(ROOT, target)
    for folder in ("src", "data"):
        shutil.copytree(ROOT / folder, target / folder, ignore=shutil.ignore_patterns("__py*"))
    return target


def mutated(fault: Fault, root: Path) -> tuple[Path, str]:
    """The file that `fault` changes, and its faulty text."""
    file = root / "src/companion" / fault.file
    text = file.read_text(encoding="utf-8")
    if (count := text.count(fault.old)) != 1:
        raise ValueError(f"fault {fault.name} matches {count} places in {fault.file}; update it")
    return file, text.replace(fault.old, fault.new)


@contextmanager
def planted(fault: Fault, root: Path) -> Iterator[None]:
    file, text = mutated(fault, root)
    original = file.read_bytes()
    file.write_text(text, encoding="utf-8")
    try:
        yield
    finally:
        file.write_bytes(original)


def probe(root: Path, chapter: str) -> str:
    """How `chapter` ends with the package under `root`: "passed", or the failure's first line."""
    # Python's own cache would miss an edit that keeps a file's size within one second.
    env = os.environ | {"PYTHONPATH": str(root / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-P", str(ROOT / "faults/probe.py"), chapter]
    try:
        done = subprocess.run(
            command, cwd=root, env=env, capture_output=True, text=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"chapter {chapter}: no end after {_SECONDS} s"
    return (done.stdout or done.stderr or "killed").strip().splitlines()[-1]


def trial(fault: Fault, root: Path) -> Trial:
    """Run the fault's chapters until a claim fails."""
    found = Trial(fault)
    with planted(fault, root):
        for chapter in fault.chapters.split():
            ending = probe(root, chapter)
            if claim := re.search(r"ClaimFailed: claim (\S+)", ending):
                return Trial(fault, claim[1])
            if ending != "passed":
                found = Trial(fault, note=f"no claim failed, but {ending}")
    return found


def summary(trials: Sequence[Trial]) -> str:
    caught = sum(bool(t.claim) for t in trials)
    return f"A claim fails for {caught} of the {len(trials)} faults ({caught / len(trials):.0%})."


def table(trials: Sequence[Trial]) -> str:
    def outcome(t: Trial) -> str:
        crashed = "" if t.note == "survived" else ", but an error stops the chapter"
        return f"`{t.claim}`" if t.claim else f"**none**{crashed}"

    rows = [f"| {t.fault.what} | {outcome(t)} |" for t in trials]
    head = ["| Fault | First claim to fail |", "|---|---|"]
    return "\n".join([f"**{summary(trials)}**", "", *head, *rows, ""])


def campaign(faults: Sequence[Fault], jobs: int) -> list[Trial]:
    copies: Queue[Path] = Queue()

    def in_a_copy(fault: Fault) -> Trial:
        root = copies.get()
        try:
            found = trial(fault, root)
        finally:
            copies.put(root)
        print(f"{fault.name:20}{f'caught by {found.claim}' if found.claim else found.note}")
        return found

    with tempfile.TemporaryDirectory(prefix="faults-") as folder, ThreadPoolExecutor(jobs) as pool:
        for job in range(jobs):
            copies.put(copy_project(Path(folder, str(job))))
        # A chapter that fails anyway would seem to catch everything.
        chapters = sorted({name for fault in faults for name in fault.chapters.split()})
        for ending in pool.map(lambda name: probe(ROOT, name), chapters):
            if ending != "passed":
                raise ValueError(f"with no fault planted, {ending}")
        return list(pool.map(in_a_copy, faults))


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m faults.run", description=__doc__.split("\n")[0]
    )
    parser.add_argument("names", nargs="*", metavar="FAULT", help="default: all")
    parser.add_argument("--jobs", type=int, default=cores(), metavar="N", help="faults at a time")
    options, known = parser.parse_args(argv), {fault.name: fault for fault in FAULTS}
    try:
        if strays := [name for name in options.names if name not in known]:
            raise unknown("fault", strays[0], known)
        faults = [known[name] for name in options.names or known]
        for fault in faults:
            mutated(fault, ROOT)
        trials = campaign(faults, max(options.jobs, 1))
    except ValueError as error:
        print(f"faults: {error}", file=sys.stderr)
        return 2
    print(summary(trials))
    if not options.names:
        write_whole(TABLE, table(trials).encode())
    return int(sum(bool(t.claim) for t in trials) < GOAL * len(trials))


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    sys.exit(main(sys.argv[1:]))
