"""A book with one quick chapter, for testing the commands end to end."""

import shutil
import subprocess
import sys

from companion._paths import SHIPPED

CHAPTER = """---
jupytext:
  text_representation: {extension: .md, format_name: myst}
kernelspec: {display_name: Python 3, language: python, name: python3}
---

# Squares

```{code-cell} ipython3
:tags: [parameters]

n: int = 3  # the number to square; in [0, 99]
seed: int = 0  # unused
```

```{code-cell} ipython3
import pathlib, time, warnings
from companion.page import Page
page = Page("squares", globals())
if n == 7:
    warnings.warn("seven is unlucky")
if n == 8:
    pathlib.Path("started").touch()
    time.sleep(120)
page.claim("lemma-1", "small", "It is small.", holds=n < 10, computed=n * n)
page.compare("table-1", "nine", "It is 9.", printed=9, computed=n * n, within=0, because="exact")
```
"""
TOC = """format: jb-book
root: book/index
chapters:
  - file: book/squares
  - file: book/reference/scoreboard
  - file: book/reference/bibliography
"""
COMMAND = [sys.executable, "-m", "companion.cli"]


def make(root):
    shutil.copytree(SHIPPED / "book", root / "book")
    shutil.copy(SHIPPED / "_config.yml", root)
    (root / "_toc.yml").write_text(TOC)
    (root / "book/index.md").write_text("# Tiny\n\nSee {doc}`this <foundations/compression>`.\n")
    (root / "book/squares.md").write_text(CHAPTER)
    return root


def companion(root, *words):
    return subprocess.run([*COMMAND, *words], cwd=root, capture_output=True, text=True)


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
