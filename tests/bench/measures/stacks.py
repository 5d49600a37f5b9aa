"""What a whole user stack costs, from the hit to its names in a file."""

from collections.abc import Iterator

from .cost import whole_run
from .figure import Figure, Unsound
from .printing import INSTRUCTIONS
from .tracers import TRACEFS, Place

FEWER, MORE = 500, 2500


def user_stacks(place: Place) -> Iterator[Figure]:
    """The difference between two runs leaves out the start, and the first use of each name."""
    program, log, data = place.program("load"), place.scratch / "stacks", place.scratch / "data"

    def per_stack(script: str, counts_rows: bool = False) -> float:
        def seconds(count: int) -> float:
            run = whole_run(["sh", "-ec", script, "sh", program, "call", str(count), "flood"])
            text = log.read_text(errors="replace")
            if f"pick_name {count + 1}\n" not in text if counts_rows else \
                    text.count("__libc_start_main") < count:
                raise Unsound(f"'{script}' did not give {count} whole stacks: {text[-600:]}")
            return run.cpu_seconds

        seconds(FEWER)
        return (seconds(MORE) - seconds(FEWER)) * 1e9 / (MORE - FEWER)

    ours = f'{place.varsnoop} -q -o {log} -x "$1" pick_name --user-stack'
    whole_run(["perf", "probe", "-x", program, "bench:stack=pick_name"])
    try:
        theirs = per_stack(f'perf record -q -m 8192 --no-buildid --no-bpf-event -e bench:stack '
                           f'--call-graph dwarf -o {data} "$@"; '
                           f'perf script --no-inline -i {data} >{log}')
    finally:
        (TRACEFS / "uprobe_events").write_text("")
    peer = "perf record and perf script"
    yield Figure("A user stack printed to a file", INSTRUCTIONS, per_stack(f'{ours} -- "$@"'),
                 peer, theirs, 1)
    yield Figure("A user stack counted", INSTRUCTIONS,
                 per_stack(f'{ours} --format folded -- "$@"', counts_rows=True), peer, theirs, 1)
