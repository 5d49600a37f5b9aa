"""What it costs to trace inside a call: for the calls outside it, and to get ready."""

from collections.abc import Iterator

from .cost import FEW_EVENTS, per_event, whole_run
from .figure import Figure, Unsound
from .printing import INSTRUCTIONS
from .tracers import Place, Varsnoop


def outside(place: Place) -> Iterator[Figure]:
    """The workload never makes the root's call."""
    def cost(*arguments: str) -> float:
        tracer = Varsnoop(place, "--json", "--attach", "multi", *arguments)
        return per_event(place, tracer, "read").total

    counted = per_event(place, Varsnoop(place, "--json", "--attach", "multi", "vfs_read count",
                                        "--comm", "nobody"), "read")
    counted.having(1, rf'"filtered":\d{{{len(str(FEW_EVENTS))},}}')
    yield Figure("A hit outside the root of --within", INSTRUCTIONS,
                 cost("--within", "vfs_rmdir", "vfs_read count"), "one rejected by --comm",
                 counted.total, 1)
    yield Figure("A callee outside the root of --why", INSTRUCTIONS,
                 cost("--why", "vfs_rmdir", "--callees", "vfs_read"),
                 "a return rejected by its result",
                 cost("vfs_read%return count if $retval == -EINVAL"), 1)


def ready(place: Place) -> Iterator[Figure]:
    """Until the command runs, which prints the seconds since the guest booted."""
    def seconds(*arguments: str) -> float:
        with open("/proc/uptime", encoding="ascii") as uptime:
            start = float(uptime.read().split()[0])
        output = whole_run([place.varsnoop, "-o", "/dev/null", *arguments, "--", "sed",
                            "s/^/up /", "/proc/uptime"]).output
        for line in output.splitlines():
            if line.startswith("up "):
                return float(line.split()[1]) - start
        raise Unsound(f"the command did not run: {output[-600:]}")

    yield Figure("--why sys_mount is ready", "billion instructions", seconds("--why", "sys_mount"),
                 "'*%return'",
                 seconds("*%return $retval if $retval == -EINVAL", "--max-probes", "65536"), 1)
