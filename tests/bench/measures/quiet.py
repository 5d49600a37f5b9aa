"""What a hit costs when it prints nothing: a filter rejects it, or it is aggregated."""

from collections.abc import Iterator

from .cost import EVENTS, FEW_EVENTS, ODD_CALLS, ODD_NAME, USUAL_NAME, Cost, per_event
from .figure import Figure, Unsound
from .printing import INSTRUCTIONS, peer_name
from .tracers import GETNAME, Bpftrace, Place, Varsnoop

LATENCY_PROGRAM = """
    fentry:vfs_read { @start[tid] = nsecs; }
    fexit:vfs_read { $start = @start[tid];
        if ($start) { @[comm] = hist(nsecs - $start); $gone = delete(@start, tid); } }"""


def rejecting(place: Place, spec: str, action: str, *options: str) -> Cost:
    tracer = Varsnoop(place, *options, spec)
    cost = per_event(place, tracer, action, EVENTS)
    if tracer.total(place.scratch, "filtered") < EVENTS:
        raise Unsound(f"the filter of '{spec}' did not see every call")
    return cost


def filters(place: Place) -> Iterator[Figure]:
    ours = rejecting(place, "vfs_read count if count == 77", "read")
    theirs = per_event(place, Bpftrace(
        place,
        'fentry:vfs_read /args.count == 77/ { printf("%s count=%d\\n", comm, args.count); }'),
        "read", EVENTS)
    ours, theirs = (cost.having(ODD_CALLS, r"load\b.* count=")
                    .having(ODD_CALLS, r"load\b.* count=77$") for cost in (ours, theirs))
    yield Figure("A hit rejected by a number", INSTRUCTIONS, ours.total,
                 peer_name(place), theirs.total, 1)

    ours = rejecting(place, f'{GETNAME}%return $retval->name if name == "{ODD_NAME}"', "open")
    theirs = per_event(place, Bpftrace(
        place,
        f'fexit:{GETNAME} /str(retval->name) == "{ODD_NAME}"/ '
        '{ printf("%s\\n", str(retval->name)); }'), "open", EVENTS)
    ours, theirs = (cost.having(ODD_CALLS, ODD_NAME).having(0, USUAL_NAME)
                    for cost in (ours, theirs))
    yield Figure("A hit rejected by a string", INSTRUCTIONS, ours.total,
                 peer_name(place), theirs.total, 1)


def aggregations(place: Place) -> Iterator[Figure]:
    def compare(title: str, action: str, arguments: list[str], our_sum: str, program: str,
                their_sum: str) -> Figure:
        ours = per_event(place, Varsnoop(place, "--json", *arguments), action).having(1, our_sum)
        theirs = per_event(place, Bpftrace(place, program), action).having(1, their_sum)
        return Figure(title, INSTRUCTIONS, ours.total, peer_name(place), theirs.total, 1)

    reads = FEW_EVENTS + ODD_CALLS
    yield compare("A hit counted by task name", "read",
                  ["vfs_read", "--count-by", "comm"], rf'"load"\}},"count":{reads}\b',
                  "fentry:vfs_read { @[comm] = count(); }", rf"^@\[load\]: {reads}$")
    yield compare("A hit counted by a string", "open",
                  [f"{GETNAME}%return $retval->name", "--count-by", "name"],
                  rf'"{USUAL_NAME}"\}},"count":{FEW_EVENTS}\b',
                  f"fexit:{GETNAME} {{ @[str(retval->name)] = count(); }}",
                  rf"^@\[{USUAL_NAME}\]: {FEW_EVENTS}$")
    yield compare("A hit added to a histogram", "read",
                  ["vfs_read count", "--hist", "count"], rf'"max":7,"count":{FEW_EVENTS}\b',
                  "fentry:vfs_read { @ = hist(args.count); }", rf"^\[4, 8\) +{FEW_EVENTS} ")
    # Nearly every call takes the same time, so one bucket holds four digits' worth.
    yield compare("A latency added to a histogram by task name", "read",
                  ["vfs_read%return $latency", "--hist", "latency", "--count-by", "comm"],
                  r'"load"\},"buckets":.*"count":\d{4}\b', LATENCY_PROGRAM, r"\) +\d{4} \|")
