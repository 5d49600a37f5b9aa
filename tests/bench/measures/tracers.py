"""How each tracer is started, known to be live, stopped and read."""

import json
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .figure import Unsound

TRACEFS = Path("/sys/kernel/tracing")
PATIENCE_SECONDS = 60
# The function that copies in the name for open(), and how many arguments it has. Newer kernels
# inline getname.
GETNAME, GETNAME_ARGUMENTS = (("getname", 1) if " getname\n" in Path("/proc/kallsyms").read_text()
                              else ("getname_flags", 2))


@dataclass(frozen=True)
class Place:
    """Where a section runs: the build folder, an empty folder, and the kernel in question."""

    build: Path
    scratch: Path
    kernel: str

    @property
    def varsnoop(self) -> str:
        return str(self.build / "varsnoop")

    def program(self, name: str) -> str:
        return str(self.build / "bench" / name)


@dataclass
class Tracer:
    """A program that writes events to standard output, and `ready` to standard error first."""

    name: str
    command: list[str]
    ready: str

    @contextmanager
    def running(self, scratch: Path) -> Iterator[int]:
        """Gives its PID once it is live, and stops it afterwards."""
        errors = scratch / "errors"
        with open(scratch / "events", "wb") as output, open(errors, "wb") as error_output:
            process = subprocess.Popen(self.command, stdout=output, stderr=error_output,
                                       stdin=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not self.is_live(process.pid, errors):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise Unsound(f"{self.name} did not start: {errors.read_text()}")
                time.sleep(0.05)
            yield process.pid
            self.interrupt(process)
            if process.wait(PATIENCE_SECONDS) not in (0, -signal.SIGINT):
                raise Unsound(f"{self.name} failed: {errors.read_text()}")
        finally:
            process.kill()
            process.wait()

    def is_live(self, pid: int, errors: Path) -> bool:
        return self.ready in errors.read_text()

    def interrupt(self, process: "subprocess.Popen[bytes]") -> None:
        process.send_signal(signal.SIGINT)

    def output(self, scratch: Path) -> str:
        return (scratch / "events").read_text(errors="replace")

    def check_no_loss(self, scratch: Path) -> None:
        """Looks at the tracer's own accounts, if it keeps any; callers count its events."""


class Varsnoop(Tracer):
    def __init__(self, place: Place, *arguments: str) -> None:
        super().__init__("varsnoop", [place.varsnoop, *arguments], "Tracing ")

    def total(self, scratch: Path, counter: str) -> int:
        """One counter of the summary, over all events."""
        if "--json" in self.command:
            rows = json.loads(self.output(scratch).splitlines()[-1])["events"]
            counts = [row[counter] for row in rows]
        else:
            summary = (scratch / "errors").read_text().partition("Summary:")[2]
            counts = re.findall(rf"\b{counter}=(\d+)", summary)
        if not counts:
            raise Unsound(f"varsnoop's summary has no '{counter}'")
        return sum(map(int, counts))

    def check_no_loss(self, scratch: Path) -> None:
        if dropped := self.total(scratch, "dropped"):
            raise Unsound(f"varsnoop dropped {dropped} events")


@cache
def version_of(bpftrace: str) -> str:
    """Such as "bpftrace 0.27"."""
    words = subprocess.check_output([bpftrace, "--version"], text=True)
    return re.sub(r" v(\d+\.\d+).*", r" \1", words.strip())


class Bpftrace(Tracer):
    """With its output fully buffered, which is cheaper than its default of a write a line."""

    def __init__(self, place: Place, program: str) -> None:
        path = place.program("peer/bpftrace")
        super().__init__(version_of(path), [path, "-B", "full", "-e", program], "Attached ")

    def interrupt(self, process: "subprocess.Popen[bytes]") -> None:
        """It overlooks a signal that does not find it waiting for events."""
        for _ in range(PATIENCE_SECONDS):
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
                return


def by_hand(place: Place, program: str, function: str) -> Tracer:
    command = [place.program("by_hand"), place.program("by_hand.bpf.o"), program, function]
    return Tracer("purpose-built BPF", command, "Attached")


@contextmanager
def kprobe_event(definition: str) -> Iterator[None]:
    """Defines the event bench/it for a while."""
    (TRACEFS / "kprobe_events").write_text(f"r:bench/it {definition}\n")
    try:
        yield
    finally:
        (TRACEFS / "events/bench/it/enable").write_text("0")
        (TRACEFS / "kprobe_events").write_text("")


class TracePipe(Tracer):
    def __init__(self, definition: str) -> None:
        super().__init__("kprobe_events and trace_pipe", ["cat", str(TRACEFS / "trace_pipe")], "")
        self.definition = definition

    @contextmanager
    def running(self, scratch: Path) -> Iterator[int]:
        with kprobe_event(self.definition), super().running(scratch) as pid:
            (TRACEFS / "events/bench/it/enable").write_text("1")
            yield pid


class PerfRecord(Tracer):
    def __init__(self, definition: str) -> None:
        super().__init__("perf record", ["perf", "record", "--no-buildid", "--no-bpf-event",
                                         "--synth=no", "-a", "-e", "bench:it", "-o", "-"], "")
        self.definition = definition

    @contextmanager
    def running(self, scratch: Path) -> Iterator[int]:
        with kprobe_event(self.definition), super().running(scratch) as pid:
            yield pid

    def is_live(self, pid: int, errors: Path) -> bool:
        return "poll" in Path(f"/proc/{pid}/stack").read_text()
