"""Resolving specs against a real vmlinux, on this machine and in real time."""

import random
import re
import statistics
import subprocess
from collections.abc import Iterator

from .cost import MEGABYTE, Run, whole_run
from .figure import Figure, Unsound
from .tracers import Place

ROUNDS = 3
REAL_MS = "real CPU ms"
SPECS = {
    "a function": "vfs_read file count",
    "a line": "vfs_read:12 count",
    "an inlined function": "new_sync_read len",
}


def resolved(command: list[str]) -> Run:
    """Both tools fail unless every spec resolves."""
    run = whole_run(command)
    if not re.search(r'^(p:\S+ \w+\+\d+ \w+=|\{"type":"site")', run.output, re.MULTILINE):
        raise Unsound(f"{' '.join(command)[:300]} gave no site: {run.output[-600:]}")
    return run


def median_ms(*commands: list[str]) -> list[float]:
    """The commands take turns, after a round that fills the page cache."""
    rounds = [[resolved(command).cpu_seconds * 1000 for command in commands]
              for _ in range(ROUNDS + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:])]


def own_megabytes(place: Place, command: list[str]) -> float:
    return int(resolved([place.program("peak"), *command]).output.split()[-1]) * 1024 / MEGABYTE


def scattered_specs(place: Place, vmlinux: str, count: int) -> list[str]:
    """Exported functions from all over the kernel, each with its parameters."""
    table = subprocess.check_output(["nm", vmlinux], text=True)
    exported = set(re.findall(r" __ksymtab_(\w+)$", table, re.MULTILINE))
    found = exported.intersection(whole_run([place.varsnoop, "-k", vmlinux, "-F"]).output.split())
    return [f"{name} $params" for name in random.Random(1).sample(sorted(found), count)]


def against_perf(place: Place) -> Iterator[Figure]:
    vmlinux = subprocess.check_output(["tests/guest/fetch", place.kernel, "vmlinux"],
                                      text=True).strip()
    varsnoop = [place.varsnoop, "-k", vmlinux, "-D"]
    for what, spec in SPECS.items():
        commands = [*varsnoop, spec], ["perf", "probe", "-k", vmlinux, "-D", spec]
        ours, theirs = median_ms(*commands)
        yield Figure(f"Resolve {what}", REAL_MS, ours, "perf probe", theirs, 0.1,
                     is_headline=what == "a line")
        ours, theirs = (own_megabytes(place, command) for command in commands)
        yield Figure(f"Resolve {what}, anonymous memory", "MB", ours, "perf probe", theirs, 1)

    # -n, since some parameters are beyond what -D can say.
    checking = [place.varsnoop, "-k", vmlinux, "-n", "--json"]
    many, one = median_ms([*checking, *scattered_specs(place, vmlinux, 100)],
                          [*checking, SPECS["a function"]])
    yield Figure("Resolve 100 functions", REAL_MS, many, "one function", one, 10)
