"""The ``companion`` command."""

import argparse
import json
import signal
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from companion import __version__
from companion._errors import UsageError
from companion._files import write_whole
from companion.build import parameters, site
from companion.build.book import Book, Chapter
from companion.build.execute import BuildFailed, Job, Run, execute

_BUILD = Path("_build")


def _say(text: str) -> None:
    print(text, flush=True)


def _run_all(jobs: Sequence[Job], folder: Path, n_jobs: int | None) -> list[Run]:
    """Execute `jobs` with a line of progress each. The first failure stops the rest."""
    runs: dict[int, Run] = {}

    def done(index: int, run: Run | BuildFailed | UsageError) -> None:
        if not isinstance(run, Run):
            raise run
        runs[index] = run
        took = "cached" if run.cached else f"{run.seconds:5.1f} s ({run.cpu_seconds:.0f} s of CPU)"
        _say(f"[{len(runs):2}/{len(jobs)}] {run.chapter.name:22}{len(run.claims):3} claims  {took}")

    _say(f"Running {len(jobs)} chapter{'s' * (len(jobs) != 1)}")
    execute(jobs, folder, n_jobs, done)
    return [runs[index] for index in range(len(jobs))]


def _publish(book: Book, toc: dict, runs: list[Run], out: Path, started: float) -> None:
    _say("Rendering the pages")
    state = "Built" if site.publish(book, toc, runs, out) else "Up to date"
    tally = Counter(claim["verdict"] for run in runs for claim in run.claims)
    _say("Claims: " + (", ".join(f"{n} {verdict}" for verdict, n in tally.most_common()) or "none"))
    _say(f"{state} in {time.perf_counter() - started:.1f} s: {out / 'html' / 'index.html'}")


def _build(book: Book, options: argparse.Namespace) -> None:
    started = time.perf_counter()
    chosen = list(book.chapters.values())
    if options.only is not None:
        named = {book.chapter(name.strip()).name for name in options.only.split(",")}
        chosen = [chapter for chapter in chosen if chapter.name in named]
    jobs = [(c, {"full": True} if "full" in c.parameters and options.full else {}) for c in chosen]
    site.reserve(options.out)
    runs = _run_all(jobs, options.out / "cache", options.jobs)
    toc = site.without(book.toc, {c.doc for c in book.chapters.values() if c not in chosen})
    _publish(book, toc, runs, options.out, started)


def _given(chapter: Chapter, options: argparse.Namespace) -> dict:
    given = parameters.read_file(options.file) if options.file else {}
    return parameters.check(chapter.parameters, given | dict(options.parameter))


def _run(book: Book, options: argparse.Namespace) -> None:
    started = time.perf_counter()
    chapter = book.chapter(options.chapter)
    job = chapter, _given(chapter, options)
    out = options.out or _BUILD / "runs" / chapter.name
    if (out / "html" / "book" / "index.html").exists():
        raise UsageError(f"{out} holds a built book; choose another --out")
    notebook = out / f"{chapter.name}.ipynb"
    ours = out / "html" / "_sources" / f"{chapter.doc}.ipynb"
    if notebook.exists() and not (ours.is_file() and ours.read_bytes() == notebook.read_bytes()):
        raise UsageError(
            f"{notebook} is not as companion left it; move it, or choose another --out"
        )
    site.reserve(out)
    runs = _run_all([job], (options.out or _BUILD) / "cache", 1)
    references = [{"file": "book/reference/bibliography"}]
    toc = {"format": "jb-book", "root": chapter.doc, "chapters": references}
    _publish(book, toc, runs, out, started)
    write_whole(notebook, ours.read_bytes())
    _say(f"Notebook: {notebook}")


def _list(book: Book, options: argparse.Namespace) -> None:
    if options.chapter is None:
        for chapter in book.chapters.values():
            _say(f"{chapter.name:22}{chapter.title}")
        return
    for p in book.chapter(options.chapter).parameters.values():
        _say(f"{p.name}: {p.type} = {json.dumps(p.default)}\n    {p.meaning}")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="companion", description="Build and re-run the Sparsity Companion.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    build = commands.add_parser("build", help="run every chapter and render the site")
    build.add_argument("--full", action="store_true", help="use the sources' own sizes")
    build.add_argument("--only", metavar="CHAPTER,...", help="build with these chapters alone")
    build.add_argument("--jobs", type=_positive, metavar="N", help="chapters at a time")
    build.add_argument("--out", type=Path, default=_BUILD, metavar="DIR", help="default: _build")
    build.set_defaults(action=_build)

    listing = commands.add_parser("list", help="list the chapters, or one chapter's parameters")
    listing.add_argument("chapter", nargs="?", metavar="CHAPTER")
    listing.set_defaults(action=_list)

    run = commands.add_parser("run", help="run one chapter with other parameters")
    run.add_argument("chapter", metavar="CHAPTER")
    run.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set one parameter; overrides the file",
    )
    run.add_argument(
        "-f", "--file", type=Path, metavar="FILE.yml", help="read parameters from YAML"
    )
    run.add_argument("--out", type=Path, metavar="DIR", help="default: _build/runs/CHAPTER")
    run.set_defaults(action=_run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 on success, 1 for a failed check, 2 for a mistake in the command."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that kernels are stopped too
    try:
        options = _parser().parse_args(argv)
        options.action(Book.find(), options)
    except UsageError as error:
        print(f"companion: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except (BuildFailed, OSError) as error:
        print(f"companion: {error}\n\nThe last good output is unchanged.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("companion: interrupted; finished chapters are cached", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
