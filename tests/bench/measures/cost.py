"""
What tracing costs, in CPU time. In a guest run with -i, a nanosecond of it is one instruction.

An event's cost has two parts: how much longer the workload takes than it does untraced, and what
the tracer's own threads spend meanwhile. Neither includes the tracer's start or exit.
"""

import os
import re
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .figure import Unsound
from .tracers import Place, Tracer, Varsnoop

EVENTS = 20_000
FEW_EVENTS = 4_000  # enough wherever the time of a batch of output does not matter
SETTLE_SECONDS = 0.5
DRAIN_SECONDS = 0.2
MEGABYTE = 1e6
RING_MAP_TYPE = 27
USUAL_NAME = "/no-such-file"
PARTS = 5
ODD_CALLS = PARTS + 1  # one for each run of the workload under a tracer
ODD_NAME = "/the-odd-one"


@dataclass(frozen=True)
class Cost:
    inside: float
    outside: float
    megabytes: float
    output: str

    @property
    def total(self) -> float:
        return self.inside + self.outside

    def having(self, count: int, pattern: str) -> "Cost":
        """Itself, if the output shows that the tracer did its work."""
        found = len(re.findall(pattern, self.output, re.MULTILINE))
        if found != count:
            raise Unsound(f"{found} matches of {pattern}, not {count}, in: {self.output[-600:]!r}")
        return self


def field(text: str, key: str) -> int:
    """A number from a file of /proc; 0 if it has none."""
    found = re.search(rf"^{key}:\s*(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def of_threads(pid: int, name: str) -> list[str]:
    return [path.read_text() for path in Path(f"/proc/{pid}/task").glob(f"*/{name}")]


def cpu_time(pid: int) -> int:
    return sum(int(text.split()[0]) for text in of_threads(pid, "schedstat"))


def wake_ups(pid: int) -> int:
    return sum(field(text, "voluntary_ctxt_switches") for text in of_threads(pid, "status"))


def peak_megabytes(pid: int) -> float:
    """Peak resident memory, which holds the ring, and the kernel's memory for other BPF maps."""
    files = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    maps = {field(text, "map_id"): field(text, "memlock") for text in files
            if field(text, "map_type") not in (0, RING_MAP_TYPE)}
    resident = 1024 * field(Path(f"/proc/{pid}/status").read_text(), "VmHWM")
    return (resident + sum(maps.values())) / MEGABYTE


def load(place: Place, action: str, count: int) -> int:
    return int(subprocess.check_output([place.program("load"), action, str(count)]))


def per_event(place: Place, tracer: Tracer, action: str, count: int = FEW_EVENTS) -> Cost:
    def workload() -> float:
        """A process can be unlucky in where its memory lies, so this is the median of several."""
        return PARTS * statistics.median(load(place, action, count // PARTS) for _ in range(PARTS))

    untraced = workload()
    with tracer.running(place.scratch) as pid:
        load(place, action, 0)  # A tracer's first event is dearer than the rest.
        time.sleep(SETTLE_SECONDS)
        before = cpu_time(pid)
        traced = workload()
        time.sleep(DRAIN_SECONDS)
        spent = cpu_time(pid) - before
        written = (place.scratch / "events").stat().st_size
        megabytes = peak_megabytes(pid)
    tracer.check_no_loss(place.scratch)
    output = tracer.output(place.scratch)
    # A peer may leave some of its work for its exit, where it is not counted. We may not.
    prints_events = isinstance(tracer, Varsnoop) and "--count-by" not in tracer.command
    if prints_events and output.rfind(USUAL_NAME) >= written:
        raise Unsound("varsnoop had not printed every event when the measurement ended")
    return Cost((traced - untraced) / count, spent / count, megabytes, output)


@dataclass(frozen=True)
class Run:
    cpu_seconds: float
    wall_seconds: float
    output: str


def whole_run(command: list[str]) -> Run:
    """From its start to its exit, with the children that it waited for."""
    start = time.monotonic()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        raise Unsound(f"{' '.join(command)[:300]} failed: {output[-1000:]}")
    return Run(usage.ru_utime + usage.ru_stime, time.monotonic() - start, output)
