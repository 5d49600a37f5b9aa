"""Sharing out the guest trials among boots, so that the cores finish together."""

from collections import defaultdict
from math import ceil

from .kernels import Kernel
from .matrix import Trial

# The cores take boots from one queue, longest first, so at worst one idles for a boot's length.
# Each boot costs about five seconds.
BOOT_WORK_SECONDS = 220


def expected_seconds(trials: list[Trial]) -> float:
    return sum(trial.case.expected_seconds() for trial in trials)


def split(trials: list[Trial], most_seconds: float) -> list[list[Trial]]:
    """Keeps the runs with debug info together, as the first in a boot pays for reading it."""
    share = expected_seconds(trials) / ceil(expected_seconds(trials) / most_seconds)
    parts: list[list[Trial]] = [[]]
    for trial in sorted(trials, key=lambda trial: trial.debug):
        if parts[-1] and expected_seconds(parts[-1]) + expected_seconds([trial]) / 2 > share:
            parts.append([])
        parts[-1].append(trial)
    return parts


def boots(chosen: list[Trial], jobs: int) -> list[list[Trial]]:
    """The guest trials by boot, longest first."""
    in_guests = [trial for trial in chosen if not trial.case.host]
    alike = defaultdict[tuple[Kernel | None, str | None, bool], list[Trial]](list)
    for trial in in_guests:
        alike[trial.kernel, trial.case.boot, trial.case.parallel].append(trial)
    most = expected_seconds(in_guests) / jobs
    if jobs > 1:
        most = min(most, BOOT_WORK_SECONDS)
    return sorted((part for trials in alike.values() for part in split(trials, most)),
                  key=expected_seconds, reverse=True)
