"""Run ruff on the code cells of every chapter, which `ruff check` alone would skip."""

import subprocess
import sys

import jupytext

from companion.build.book import Book


def main():
    failed = False
    for chapter in Book.find().chapters.values():
        notebook = jupytext.writes(jupytext.reads(chapter.source, fmt="myst"), fmt="ipynb")
        command = [sys.executable, "-m", "ruff", "check", "-q", "--stdin-filename"]
        done = subprocess.run([*command, f"{chapter.doc}.ipynb", "-"], input=notebook.encode())
        failed |= done.returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
