"""What tracepoints, system calls, pairs and sums cost."""

from collections.abc import Iterator

from .cost import EVENTS, FEW_EVENTS, ODD_CALLS, load, peak_megabytes, per_event, whole_run
from .figure import Figure, Unsound
from .printing import INSTRUCTIONS, peer_name
from .tracers import Bpftrace, Place, Varsnoop

RUN_QUEUE_PROGRAM = """
    rawtracepoint:sched_wakeup { @woken[arg0] = nsecs; }
    rawtracepoint:sched_switch { $start = @woken[arg2];
        if ($start) { @ = hist(nsecs - $start); $gone = delete(@woken, arg2); } }"""
OPEN_STARTS = 20_000


def tracepoints(place: Place) -> Iterator[Figure]:
    ours, theirs = (
        per_event(place, tracer, "rename", EVENTS).having(EVENTS, r"load\b.* name=.?load")
        for tracer in (
            Varsnoop(place, "task:task_rename name=comm pid=task->pid"),
            Bpftrace(place, 'rawtracepoint:task_rename { printf("%s-%d [%d] %llu: name=%s pid=%d'
                     '\\n", comm, tid, cpu, nsecs, str(arg1), '
                     '((struct task_struct *)arg0)->pid); }')))
    yield Figure("A tracepoint printed to a file", INSTRUCTIONS, ours.total, peer_name(place),
                 theirs.total, 1 / 7)


def system_calls(place: Place) -> Iterator[Figure]:
    """How much longer a command takes. The guest has one CPU, which it shares with the tracer."""
    def duration(*tracer: str) -> float:
        log = place.scratch / "calls"
        command = [word.replace("LOG", str(log)) for word in tracer]
        output = whole_run([*command, place.program("load"), "open", str(EVENTS), "flood"]).output
        if tracer and log.read_text(errors="replace").count("openat") < EVENTS * 0.9:
            raise Unsound(f"{tracer[0]} did not show the calls: {output[-600:]}")
        return next(int(line.split()[1]) for line in output.splitlines()
                    if line.startswith("elapsed ")) / EVENTS

    untraced = duration()
    ours = duration(place.varsnoop, "-q", "-o", "LOG", "--max-probes", "2000",
                    "syscalls:sys_exit_* $params $retval", "--") - untraced
    for name, peer in (("strace -f", ["strace", "-f", "-o", "LOG"]),
                       ("perf trace", ["perf", "trace", "-m", "4096", "-o", "LOG", "--"])):
        yield Figure("A command's call, with all of them traced", INSTRUCTIONS, ours, name,
                     duration(*peer) - untraced, 1)


def pairs(place: Place) -> Iterator[Figure]:
    ours = per_event(place, Varsnoop(place, "--json", "w=sched:sched_wakeup key(p)",
                                     "sched:sched_switch after(w, next)", "--hist", "latency"),
                     "nap").having(1, r'"unread":0,"count":\d{4}')
    theirs = per_event(place, Bpftrace(place, RUN_QUEUE_PROGRAM), "nap").having(1, r"^@:")
    yield Figure("A wait for the CPU added to a histogram", INSTRUCTIONS, ours.total,
                 peer_name(place), theirs.total, 1)

    total = 5 * FEW_EVENTS + 77 * ODD_CALLS
    summing = ("--json", "vfs_read count", "--sum", "count", "--count-by", "comm")
    theirs = per_event(place, Bpftrace(place, "fentry:vfs_read { @[comm] = sum(args.count); }"),
                       "read").having(1, rf"^@\[load\]: {total}$")
    for title, options in (("A sum by task name", ()),
                           ("The same with --attach fentry", ("--attach", "fentry"))):
        ours = per_event(place, Varsnoop(place, *summing, *options), "read")
        yield Figure(title, INSTRUCTIONS, ours.having(1, rf'"count":{total}\}}').total,
                     peer_name(place), theirs.total, 1)

    def megabytes(count: int) -> float:
        tracer = Varsnoop(place, "--json", "s=vfs_read count key($now) if count == 5",
                          "vfs_write after(s, count)")
        with tracer.running(place.scratch) as pid:
            load(place, "read", count)
            peak = peak_megabytes(pid)
        if f'"open":{count},' not in tracer.output(place.scratch):
            raise Unsound(f"{count} starts are not open: {tracer.output(place.scratch)[-600:]}")
        return peak

    yield Figure("Peak memory, 200,000 open starts", "MB", megabytes(10 * OPEN_STARTS),
                 "a tenth of them", megabytes(OPEN_STARTS), 10)
