"""What a printed event costs."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from .cost import EVENTS, FEW_EVENTS, ODD_CALLS, USUAL_NAME, Cost, per_event, whole_run
from .figure import Figure, Unsound
from .tracers import (GETNAME, GETNAME_ARGUMENTS, Bpftrace, PerfRecord, Place, TracePipe, Tracer,
                      Varsnoop, by_hand)

FETCH = "+0(+0($retval)):string"
RAW_SPEC = f"{GETNAME}%return {FETCH}"
SPEC = "do_sys_openat2%return filename $retval"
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
CHAIN_VALUES = " ".join(f"file->{chain}" for chain in CHAINS)


def bpftrace_line(probe: str, *values: str, formats: str = "%s") -> str:
    """Prints what a line of ours holds, but for the caller, which bpftrace cannot name cheaply."""
    return f'{probe} {{ printf("%s-%d [%d] %llu: {formats}\\n", comm, tid, cpu, nsecs, ' \
           f'{", ".join(values)}); }}'


BPFTRACE_PROGRAM = bpftrace_line("fexit:do_sys_openat2", "str(uptr(args.filename))", "retval",
                                 formats="%s %ld")


def peer_name(place: Place) -> str:
    return Bpftrace(place, "").name


def idle_functions(place: Place, count: int) -> list[str]:
    """Functions with a name of their own that nothing calls, in a guest with no network."""
    listed = whole_run([place.varsnoop, "-F", "tcp_*|udp_*|inet_*"]).output.splitlines()
    with open("/proc/kallsyms") as kallsyms:
        defined = Counter(line.split()[2] for line in kallsyms)
    found = [name for name in listed
             if re.fullmatch(r"(tcp|udp|inet)_\w+", name) and defined[name] == 1]
    if len(found) < count:
        raise Unsound(f"only {len(found)} functions to probe, not {count}")
    return found[:count]


def names(place: Place, tracer: Tracer, action: str = "open", count: int = EVENTS) -> Cost:
    return per_event(place, tracer, action, count).having(count, USUAL_NAME)


def to_a_file(place: Place) -> Iterator[Figure]:
    text = names(place, Varsnoop(place, SPEC))
    bpftrace = Bpftrace(place, BPFTRACE_PROGRAM)
    rival = names(place, bpftrace)
    title = "An event printed to a file"
    is_preemptible = '"fentry"' not in whole_run([place.varsnoop, "-n", "--json", SPEC]).output
    yield Figure(title, INSTRUCTIONS, text.total, bpftrace.name, rival.total,
                 0.14 if is_preemptible else 0.1, is_headline=True)

    as_json = names(place, Varsnoop(place, "--json", SPEC))
    yield Figure("The same as JSON", INSTRUCTIONS, as_json.total, "our text", text.total, 1.3)

    longer = names(place, Varsnoop(place, SPEC), count=5 * EVENTS)
    yield Figure("Peak memory", "MB", text.megabytes, bpftrace.name, rival.megabytes, 0.2,
                 is_headline=True)
    yield Figure("Peak memory, 5 times the events", "MB", longer.megabytes, "a fifth of them",
                 text.megabytes, 1.05)


def against_the_kernels_tracer(place: Place) -> Iterator[Figure]:
    ours = names(place, Varsnoop(place, RAW_SPEC))
    for peer in (TracePipe(f"{GETNAME} {FETCH}"), PerfRecord(f"{GETNAME} {FETCH}")):
        yield Figure("A string printed to a file", INSTRUCTIONS, ours.total, peer.name,
                     names(place, peer).total)


def in_the_process(place: Place) -> Iterator[Figure]:
    for attach, program, called in (("fentry", f"fexit_{GETNAME_ARGUMENTS}", "fexit"),
                                    ("pmu", "pmu", "kretprobe")):
        peer = by_hand(place, program, GETNAME)
        ours, theirs = (names(place, tracer).inside
                        for tracer in (Varsnoop(place, "--attach", attach, RAW_SPEC), peer))
        yield Figure(f"A string, inside the traced process, by {called}", INSTRUCTIONS, ours,
                     peer.name, theirs, 1.05)

    peer = by_hand(place, "count", "vfs_read")
    ours, theirs = (per_event(place, tracer, "read", EVENTS).having(EVENTS, "count=5$").inside
                    for tracer in (Varsnoop(place, "--attach", "fentry", "vfs_read count"), peer))
    yield Figure("A number, inside the traced process, by fentry", INSTRUCTIONS, ours, peer.name,
                 theirs, 1.05)


def with_options(place: Place) -> Iterator[Figure]:
    """Every hit passes the limits, so that each run does the same work."""
    def inside(first: str, last: str, *options: str) -> float:
        tracer = Varsnoop(place, *options, f"vfs_read {first} {CHAIN_VALUES} {last}")
        cost = per_event(place, tracer, "read")
        return cost.having(FEW_EVENTS + ODD_CALLS, r"^ *load-.* i_rdev=1048581 ").inside

    pid = "$current->pid"
    plain = inside("", pid)
    others = idle_functions(place, 100)
    for title, cost in (("--rate", inside("", pid, "--rate", "1000000")),
                        ("--sample", inside("", pid, "--sample", "1")),
                        ("its values in another order", inside(pid, "")),
                        ("100 other sites", inside("", pid, *others))):
        yield Figure(f"A hit with {title}", INSTRUCTIONS, cost, "the plain hit", plain, 1.1)


def member_chains(place: Place) -> Iterator[Figure]:
    spec = f"vfs_read {CHAIN_VALUES}"
    program = bpftrace_line("fentry:vfs_read", *(f"args.file->{chain}" for chain in CHAINS),
                            formats=" ".join(["%lu"] * len(CHAINS)))
    line = r"^ *load-.*[ =]" + r"(?:\(0\d+\))? (?:\w+=)?".join(map(str, CHAINS.values())) + "$"
    ours, theirs = (per_event(place, tracer, "read").having(FEW_EVENTS + ODD_CALLS, line)
                    for tracer in (Varsnoop(place, spec), Bpftrace(place, program)))
    yield Figure("Eight member chains, inside the traced process", INSTRUCTIONS, ours.inside,
                 peer_name(place), theirs.inside, 1)


def user_return(place: Place) -> Iterator[Figure]:
    program = place.program("load")
    tracers = (Varsnoop(place, "-x", program, "pick_name%return $retval:string"),
               Bpftrace(place, bpftrace_line(f"uretprobe:{program}:pick_name", "str(retval)")))
    ours, theirs = (names(place, tracer, "call", FEW_EVENTS).total for tracer in tracers)
    yield Figure("A program's return printed to a file", INSTRUCTIONS, ours, peer_name(place),
                 theirs, 0.5)
