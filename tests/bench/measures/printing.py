"""What a printed event costs."""

import os
from collections.abc import Iterator

from .cost import EVENTS, FEW_EVENTS, ODD_CALLS, USUAL_NAME, Cost, per_event
from .figure import Figure
from .tracers import GETNAME, Bpftrace, PerfRecord, Place, TracePipe, Tracer, Varsnoop, by_hand

FETCH = "+0(+0($retval)):string"
SPEC = f"{GETNAME}%return {FETCH}"
INSTRUCTIONS = "instructions"

# Each starts at vfs_read's `file` and loads three times.
CHAINS = {
    "f_inode->i_sb->s_blocksize": os.statvfs("/dev/zero").f_bsize,
    "f_inode->i_sb->s_blocksize_bits": os.statvfs("/dev/zero").f_bsize.bit_length() - 1,
    "f_inode->i_sb->s_time_gran": 1,
    "f_path.dentry->d_inode->i_ino": os.stat("/dev/zero").st_ino,
    "f_path.dentry->d_inode->i_mode": os.stat("/dev/zero").st_mode,
    "f_path.dentry->d_inode->i_rdev": 1 << 20 | 5,
    "f_mapping->host->i_size": 0,
    "f_path.mnt->mnt_sb->s_magic": 0x01021994,
}


def bpftrace_line(probe: str, *values: str, formats: str = "%s") -> str:
    """Prints what a line of ours holds, but for the caller, which bpftrace cannot name cheaply."""
    return f'{probe} {{ printf("%s-%d [%d] %llu: {formats}\\n", comm, tid, cpu, nsecs, ' \
           f'{", ".join(values)}); }}'


BPFTRACE_PROGRAM = bpftrace_line(f"kretfunc:{GETNAME}", "str(retval->name)")


def names(place: Place, tracer: Tracer, action: str = "open", count: int = EVENTS) -> Cost:
    return per_event(place, tracer, action, count).having(count, USUAL_NAME)


def to_a_file(place: Place) -> Iterator[Figure]:
    text = names(place, Varsnoop(place, SPEC))
    bpftrace = Bpftrace(BPFTRACE_PROGRAM)
    bare = Bpftrace(f'kretfunc:{GETNAME} {{ printf("%s\\n", str(retval->name)); }}',
                    "bpftrace printing the string alone")
    rival = names(place, bpftrace)
    title = "A string printed to a file"
    yield Figure(title, INSTRUCTIONS, text.total, bpftrace.name, rival.total, 1 / 7)
    for peer, limit in ((bare, None), (TracePipe(f"{GETNAME} {FETCH}"), 1 / 5),
                        (PerfRecord(f"{GETNAME} {FETCH}"), 0.65)):
        yield Figure(title, INSTRUCTIONS, text.total, peer.name, names(place, peer).total, limit)

    as_json = names(place, Varsnoop(place, "--json", SPEC))
    yield Figure("The same as JSON", INSTRUCTIONS, as_json.total, "our text", text.total, 1.3)

    longer = names(place, Varsnoop(place, SPEC), count=10 * EVENTS)
    yield Figure("Peak memory", "MB", text.megabytes, bpftrace.name, rival.megabytes, 1 / 3)
    yield Figure("Peak memory", "MB", text.megabytes, limit=40)
    yield Figure("Peak memory, 10 times the events", "MB", longer.megabytes, "a tenth of them",
                 text.megabytes, 1.05)


def in_the_process(place: Place) -> Iterator[Figure]:
    for attach, called in (("fentry", "fexit"), ("pmu", "kretprobe")):
        peer = by_hand(place, attach)
        ours = names(place, Varsnoop(place, "--attach", attach, SPEC))
        yield Figure(f"A string, inside the traced process, by {called}", INSTRUCTIONS, ours.inside,
                     peer.name, names(place, peer).inside, 1.25)


def member_chains(place: Place) -> Iterator[Figure]:
    spec = "vfs_read " + " ".join(f"file->{chain}" for chain in CHAINS)
    program = bpftrace_line("kfunc:vfs_read", *(f"args->file->{chain}" for chain in CHAINS),
                            formats=" ".join(["%lu"] * len(CHAINS)))
    line = r"^ *load-.*[ =]" + r" (?:\w+=)?".join(map(str, CHAINS.values())) + "$"
    ours, theirs = (per_event(place, tracer, "read").having(FEW_EVENTS + ODD_CALLS, line)
                    for tracer in (Varsnoop(place, spec), Bpftrace(program)))
    yield Figure("Eight member chains, inside the traced process", INSTRUCTIONS, ours.inside,
                 "bpftrace", theirs.inside, 1)


def user_return(place: Place) -> Iterator[Figure]:
    program = place.program("load")
    tracers = (Varsnoop(place, "-x", program, "pick_name%return $retval:string"),
               Bpftrace(bpftrace_line(f"uretprobe:{program}:pick_name", "str(retval)")))
    ours, theirs = (names(place, tracer, "call", FEW_EVENTS).total for tracer in tracers)
    yield Figure("A uretprobe string printed to a file", INSTRUCTIONS, ours, "bpftrace", theirs, 1)
