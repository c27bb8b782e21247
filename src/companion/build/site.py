"""Stages executed chapters, renders them with Jupyter Book, and swaps the new site in."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from companion._errors import UsageError
from companion._paths import DATA, SHIPPED
from companion.build import cache
from companion.build.book import Book, documents
from companion.build.execute import BuildFailed, Run

MANIFEST = "companion.json"
_STAMP = ".companion"


def reserve(out: Path) -> None:
    """Make sure that the site can go to ``out/html`` without replacing anything of the reader's."""
    site = out / "html"
    ours = (site / _STAMP).is_file() or (site.is_dir() and not any(site.iterdir()))
    if site.exists() and not ours:
        raise UsageError(f"{site} was not made by companion; move it, or choose another --out")
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}; choose another --out") from None


def without(toc: Any, docs: set[str]) -> Any:
    """A table of contents with `docs` taken out, and any part that this leaves empty."""
    if isinstance(toc, list):
        return [entry for entry in (without(entry, docs) for entry in toc) if entry]
    if not isinstance(toc, dict):
        return toc
    kept = {key: without(value, docs) for key, value in toc.items()}
    kept = {key: value for key, value in kept.items() if value != []}
    return None if toc.get("file") in docs or ("chapters" in toc and len(kept) < 2) else kept


def _stage(book: Book, toc: dict[str, Any], runs: Sequence[Run], stage: Path) -> None:
    (stage / "data").mkdir(parents=True)
    shutil.copyfile(DATA / "CREDITS.md", stage / "data" / "CREDITS.md")
    for file in (book.root / "_config.yml", *(book.root / "book").rglob("*")):
        if file.is_file():  # contents only: an installed copy may be read-only
            target = stage / file.relative_to(book.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    (stage / "_toc.yml").write_text(yaml.safe_dump(toc), encoding="utf-8")
    for run in runs:
        (stage / f"{run.chapter.doc}.md").unlink()
        notebook = json.dumps(run.notebook, indent=1, sort_keys=True)
        (stage / f"{run.chapter.doc}.ipynb").write_text(notebook, encoding="utf-8")
    pages = {
        file.relative_to(root).with_suffix("").as_posix()
        for root in (book.root, SHIPPED)
        for file in (root / "book").rglob("*.md")
    }
    chapters = [
        {"doc": r.chapter.doc, "title": r.chapter.title, "claims": r.claims, "cpu": r.cpu_seconds}
        for r in runs
    ]
    manifest = {"chapters": chapters, "left_out": sorted(pages - set(documents(toc)))}
    (stage / MANIFEST).write_text(json.dumps(manifest, sort_keys=True), encoding="utf-8")


def _render(stage: Path, scratch: Path) -> Path:
    launch = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    strict = ["-W", "-n", "--keep-going", "-q"]
    done = subprocess.run(
        [*launch, "build", stage, "--path-output", scratch, *strict],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        cwd=scratch,
        env=os.environ | {"PYTHONUTF8": "1"},
    )
    if done.returncode:
        log = re.sub(r"\x1b\[[0-9;]*m", "", done.stderr).replace(f"{stage}{os.sep}", "")
        problems = re.findall(r"^.*\b(?:WARNING|ERROR|CRITICAL): .*", log, re.M)
        raise BuildFailed("the pages did not render:\n" + "\n".join(problems or [log]))
    return scratch / "_build" / "html"


def publish(book: Book, toc: dict[str, Any], runs: Sequence[Run], out: Path) -> bool:
    """Render to ``out/html``, which changes only on success. False if it was up to date."""
    site = out / "html"
    # Beside the site, so that the swap is a rename.
    with tempfile.TemporaryDirectory(prefix=".stage-", dir=out) as folder:
        scratch = Path(folder).resolve()
        stage = scratch / "stage"
        _stage(book, toc, runs, stage)
        sources = cache.digest(cache.fingerprint(stage, stage.rglob("*")), cache.environment())
        if cache.load(site / _STAMP) == _stamp(site, sources):
            return False
        new = _render(stage, scratch)
        claims = [claim for run in runs for claim in run.claims]
        (new / "claims.json").write_text(json.dumps(claims, indent=1) + "\n", encoding="utf-8")
        (new / ".nojekyll").touch()  # GitHub Pages would otherwise drop _static
        cache.save(new / _STAMP, _stamp(new, sources))
        with FileLock(out / ".lock"):
            try:
                if site.exists():
                    site.rename(scratch / "old")
                new.rename(site)
            finally:
                if not site.exists() and (scratch / "old").exists():
                    (scratch / "old").rename(site)
    return True


def _stamp(site: Path, sources: str) -> dict[str, Any]:
    files = (file for file in site.rglob("*") if file.name != _STAMP)
    return {"sources": sources, "site": cache.fingerprint(site, files)}
