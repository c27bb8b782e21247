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


def seconds(
    work: Callable[[], object],
    repeats: int = 3,
    warm_up: bool = True,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The least time of `repeats` calls, after one that pays for compilation."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of `repeats` calls. On one thread, other processes disturb it less."""
    return seconds(work, repeats, warm_up=False, clock=time.process_time)


def in_turn(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """The least CPU time of each, taken in turn so that all meet the same load."""
    times = [[cpu_seconds(work, 1) for work in works] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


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
