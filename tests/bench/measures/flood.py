"""Two CPUs that do nothing but hit a probe."""

import subprocess
from collections.abc import Iterator

from .cost import USUAL_NAME
from .figure import Figure, Unsound
from .printing import SPEC
from .tracers import Place, Varsnoop

EVENTS_A_CPU = 250_000


def two_cpus(place: Place) -> Iterator[Figure]:
    tracer = Varsnoop(place, SPEC)
    flood = [place.program("load"), "open", str(EVENTS_A_CPU), "flood"]
    with tracer.running(place.scratch):
        loads = [subprocess.Popen(["taskset", "-c", cpu, *flood], stdout=subprocess.DEVNULL)
                 for cpu in "01"]
        if any([load.wait() for load in loads]):
            raise Unsound("the workload failed")
    output = tracer.output(place.scratch)
    # An event whose name could not be read is there all the same.
    lost = 2 * EVENTS_A_CPU - output.count(USUAL_NAME) - output.count("=(fault) retval=-2(")
    if not 0 <= lost <= tracer.total(place.scratch, "dropped"):
        raise Unsound(f"the summary does not account for {lost} lost events")
    yield Figure(f"Two CPUs flooding, {2 * EVENTS_A_CPU:,} events to a file", "events lost", lost,
                 limit=0)
