"""Starting, idling and stopping, and how they grow with what is asked for."""

import re
import resource
import time
from collections.abc import Iterator
from dataclasses import dataclass

from .cost import (EVENTS, SETTLE_SECONDS, USUAL_NAME, Run, peak_megabytes, per_event, wake_ups,
                   whole_run)
from .figure import Figure, Unsound
from .printing import BPFTRACE_PROGRAM, INSTRUCTIONS, RAW_SPEC, SPEC, idle_functions
from .tracers import GETNAME, Bpftrace, Place, Varsnoop

IDLE_SECONDS = 3
QUIET_SECONDS = 0.45  # long enough for it to doze, and well short of when it would wake by itself
WAKINGS = 5
MILLIONS = "million instructions"


def showing(text: str, command: list[str]) -> Run:
    run = whole_run(command)
    if text not in run.output:
        raise Unsound(f"{command[0]} did not print {text}: {run.output[-1000:]}")
    return run


def start_and_exit(place: Place) -> Iterator[Figure]:
    def warm(command: list[str]) -> float:
        """The loader opens its cache for every program, so even /bin/true gives an event."""
        return [showing("/etc/ld.so.cache", command) for _ in range(2)][-1].cpu_seconds * 1000

    ours = warm([*Varsnoop(place, SPEC).command, "--", "/bin/true"])
    peer = Bpftrace(place, BPFTRACE_PROGRAM)
    yield Figure("Start, trace /bin/true and exit", MILLIONS, ours, peer.name,
                 warm([*peer.command, "-c", "/bin/true"]), 0.15, is_headline=True)


def start_with_a_glob(place: Place) -> Iterator[Figure]:
    bare, with_values = (
        showing("Tracing ", [*Varsnoop(place, spec).command, "--", "/bin/true"]).cpu_seconds * 1000
        for spec in ("tcp_*", "tcp_* $params"))
    yield Figure("Start and exit with 'tcp_* $params'", MILLIONS, with_values, "'tcp_*'", bare, 1.5)


def delay_after_quiet(place: Place, mode: int) -> float:
    time.sleep(QUIET_SECONDS)
    start = time.monotonic()
    (place.scratch / str(mode)).mkdir(mode)
    while f"mode={mode}" not in (place.scratch / "events").read_text():
        if time.monotonic() > start + IDLE_SECONDS:
            raise Unsound("the idle tracer was not tracing")
        time.sleep(0.001)
    return (time.monotonic() - start) * 1000


def idle(place: Place) -> Iterator[Figure]:
    with Varsnoop(place, "security_path_mkdir mode").running(place.scratch) as pid:
        time.sleep(SETTLE_SECONDS)
        before = wake_ups(pid)
        time.sleep(IDLE_SECONDS)
        rate = (wake_ups(pid) - before) / IDLE_SECONDS
        delays = [delay_after_quiet(place, 0o100 + n) for n in range(WAKINGS)]
    yield Figure("Idle", "wake-ups a second", rate, limit=20)
    yield Figure("From a call to its line, after a quiet time", "guest ms", max(delays), limit=100)


@dataclass(frozen=True)
class Footprint:
    sites: int
    millions: float
    megabytes: float


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def footprint(place: Place, *arguments: str) -> Footprint:
    before = children_cpu_seconds()
    with Varsnoop(place, *arguments).running(place.scratch) as pid:
        megabytes = peak_megabytes(pid)
    sites = int(re.findall(r"Tracing (\d+) site", (place.scratch / "errors").read_text())[0])
    return Footprint(sites, (children_cpu_seconds() - before) * 1000, megabytes)


def growth(what: str, factor: float, few: Footprint, many: Footprint) -> Iterator[Figure]:
    yield Figure(f"Start and exit, {what}", MILLIONS, many.millions, "the fewer", few.millions,
                 factor)
    yield Figure(f"Peak memory, {what}", "MB", many.megabytes, "the fewer", few.megabytes, factor)


def scaling(place: Place) -> Iterator[Figure]:
    # Both are more than the few that get fentry links, and so are attached the same way.
    specs = [f"{name} $stack0" for name in idle_functions(place, 90)]
    yield from growth("90 specs against 9", 10, footprint(place, *specs[:9]),
                      footprint(place, *specs))

    few, many = footprint(place, "tcp_get*"), footprint(place, "tcp_[r-s]*")
    yield from growth(f"{many.sites} sites against {few.sites}", many.sites / few.sites, few, many)

    def with_values(count: int) -> str:
        return " ".join([RAW_SPEC, *(f"+{8 * n}($retval):u64" for n in range(1, count))])

    yield from growth("120 values against 12", 10, footprint(place, with_values(12)),
                      footprint(place, with_values(120)))
    fewer, more = (per_event(place, Varsnoop(place, with_values(count)), "open", EVENTS // 10)
                   .having(EVENTS // 10, f"{USUAL_NAME}.* arg{count}=") for count in (12, 120))
    yield Figure("A printed event, 120 values against 12", INSTRUCTIONS, more.total, "the fewer",
                 fewer.total, 10)


def many_functions(place: Place) -> Iterator[Figure]:
    specs = [GETNAME, *idle_functions(place, 499)]

    def seconds(*options: str) -> float:
        run = showing("Tracing 500 sites",
                      [*Varsnoop(place, *options, *specs).command, "--", "/bin/true"])
        if f": {GETNAME}: " not in run.output:
            raise Unsound("500 probes saw no event")
        return run.wall_seconds

    yield Figure("Start, attach 500 functions, detach and exit", "emulated seconds", seconds(),
                 "--attach pmu", seconds("--attach", "pmu"), 0.1)
