"""Runs one chapter with the package that is on the path, and prints how that ended."""

import sys
from pathlib import Path

from companion._paths import SHIPPED
from companion.build.book import Book
from companion.build.execute import Outcome, Run, execute


def _report(_: int, outcome: Outcome) -> None:
    print("passed" if isinstance(outcome, Run) else str(outcome).splitlines()[0])


if __name__ == "__main__":
    execute([(Book(SHIPPED).chapter(sys.argv[1]), {})], Path("_build/cache"), 1, _report)
