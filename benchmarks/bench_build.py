"""The book's own build, from cold and with nothing changed."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.harness import Result, seconds, speed_up


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "companion.cli", "build", "--out", out]
        cold, warm = (
            seconds(lambda: subprocess.run(command, check=True), 1, warm_up=False) for _ in range(2)
        )
    method = "`companion build` with an empty cache, compilation and rendering included."
    yield Result("A cold build", method, f"{cold / 60:.1f} minutes", "12 minutes", cold <= 720)
    method = "The same command again."
    yield speed_up("A rebuild with no change, against a cold build", method, warm, cold, target=5)
