"""What arithmetic in a filter costs, and a line for a dropped packet."""

from collections.abc import Iterator

from .cost import EVENTS, FEW_EVENTS, ODD_CALLS, per_event, whole_run
from .figure import Figure
from .printing import INSTRUCTIONS, peer_name
from .quiet import rejecting
from .tracers import Bpftrace, Place, Varsnoop

DROP_PROGRAM = r"""fentry:FUNCTION {
    $ip = (struct iphdr *)(args.skb->head + args.skb->network_header);
    $udp = (struct udphdr *)(args.skb->head + args.skb->transport_header);
    printf("%s-%d [%d] %llu: %d %s:%d->%s:%d len=%d %d\n", comm, tid, cpu, nsecs, $ip->protocol,
           ntop($ip->saddr), bswap($udp->source), ntop($ip->daddr), bswap($udp->dest),
           bswap($ip->tot_len), args.reason); }"""
DROPPED = r"127\.0\.0\.1:41000->127\.0\.0\.1:41000 len=33 "


def expressions(place: Place) -> Iterator[Figure]:
    test = "(COUNT * 3 + (FILE->f_flags & 3)) / 4 % 64 == 57"
    spec = "vfs_read count if " + test.replace("COUNT", "count").replace("FILE", "file")
    predicate = test.replace("COUNT", "args.count").replace("FILE", "args.file")
    program = f'fentry:vfs_read /({predicate})/ {{ printf("%s count=%d\\n", comm, args.count); }}'
    ours = rejecting(place, spec, "read")
    theirs = per_event(place, Bpftrace(place, program), "read", EVENTS)
    ours, theirs = (cost.having(ODD_CALLS, r"load\b.* count=77$").having(0, r"load\b.* count=5$")
                    for cost in (ours, theirs))
    yield Figure("A hit rejected by arithmetic", INSTRUCTIONS, ours.total, peer_name(place),
                 theirs.total, 1)
    by_fentry = rejecting(place, spec, "read", "--attach", "fentry")
    yield Figure("The same with --attach fentry", INSTRUCTIONS, by_fentry.total, peer_name(place),
                 theirs.total, 1)

    function = whole_run([place.varsnoop, "-F", "*[ek]_skb_reason*"]).output.strip()
    ours, theirs = (per_event(place, tracer, "drop").having(FEW_EVENTS, DROPPED) for tracer in (
        Varsnoop(place, f'{function} skb:packet reason if skb:packet ~ "*"'),
        Bpftrace(place, DROP_PROGRAM.replace("FUNCTION", function))))
    yield Figure("A dropped packet printed to a file", INSTRUCTIONS, ours.total, peer_name(place),
                 theirs.total, 1)
    yield Figure("The same, inside the traced process", INSTRUCTIONS, ours.inside, peer_name(place),
                 theirs.inside)
