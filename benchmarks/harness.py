"""What the suites share: a timer and a row of results."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple


class Result(NamedTuple):
    """One row of the performance page. `met` is None where there is no target."""

    what: str
    method: str
    result: str
    target: str = ""
    met: bool | None = None


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The least wall time of `repeats` calls, after one that pays for compilation."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def duration(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def speed_up(what: str, method: str, ours: float, theirs: float, target: float = 0) -> Result:
    """Our time against a rival's, with the least speed-up that would meet the target."""
    ratio = theirs / ours
    factor = max(ratio, 1 / ratio)
    verdict = f"{factor:,.{1 if factor < 100 else 0}f}× {'faster' if ratio >= 1 else 'slower'}"
    result = f"{verdict}: {duration(ours)} against {duration(theirs)}"
    if not target:
        return Result(what, method, result)
    goal = f"{target:g}× faster" if target >= 1 else f"at most {1 / target:g}× slower"
    return Result(what, method, result, goal, bool(ratio >= target))


def peak_gigabytes(code: str) -> float:
    """The peak resident memory of a fresh interpreter that runs `code`. Linux only."""
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{report}"], capture_output=True, check=True
    )
    return int(done.stdout.split()[-1]) * 1024 / 1e9
