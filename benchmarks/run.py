"""Run benchmark suites and store their results for the book's performance page.

    python -m benchmarks.run [SUITE ...]

A suite is a file ``bench_SUITE.py`` here, whose ``measure()`` yields results. Use an idle machine.
"""

import importlib
import json
import platform
import re
import sys
from pathlib import Path

from companion._files import write_whole
from companion.build.execute import cores

HERE = Path(__file__).parent


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    name = model[1] if model else platform.machine()
    return f"{cores()} core{'s' * (cores() > 1)} ({name}) with Python {platform.python_version()}"


def main(asked: list[str]) -> int:
    suites = sorted(file.stem.removeprefix("bench_") for file in HERE.glob("bench_*.py"))
    if unknown := set(asked) - set(suites):
        print(f"unknown suite {min(unknown)!r}; choose from {', '.join(suites)}", file=sys.stderr)
        return 2
    for suite in asked or suites:
        results = []
        for row in importlib.import_module(f"benchmarks.bench_{suite}").measure():
            row = row._replace(met=None if row.met is None else bool(row.met))
            target = f"  [{row.target}: {'met' if row.met else 'MISSED'}]" if row.target else ""
            print(f"{row.what}: {row.result}{target}", flush=True)
            results.append(row._asdict())
        stored = json.dumps(
            {"machine": machine(), "results": results}, indent=1, ensure_ascii=False
        )
        write_whole(HERE.parent / f"book/reference/benchmarks/{suite}.json", f"{stored}\n".encode())
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
