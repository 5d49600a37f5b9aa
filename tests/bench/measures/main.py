"""Runs the chosen sections, each where it belongs, and prints one table."""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import calls, expressions, flood, lifetime, points, printing, quiet, resolving, stacks
from .figure import HEADINGS, Figure, Unsound, as_markdown, as_text, cells, number
from .tracers import TRACEFS, Place

# Where a section runs: the options of tests/guest/run, or None for this machine, where nothing
# may attach.
COUNTING, TWO_CPUS, RACING = ("-i",), (), ("-p",)
GUEST_SECONDS = 1800
BOOT_SETTLE_SECONDS = 2
MARK = "figure: "
CLIFF = 1.25  # times its target, past which a figure fails --check
X86_64 = "no-arm64"  # for perf and the purpose-built BPF, which are at hand only there
PAGE = Path("docs/performance.md")


@dataclass(frozen=True)
class Section:
    measure: Callable[[Place], Iterator[Figure]]
    guest: tuple[str, ...] | None = COUNTING
    needs: tuple[str, ...] = ()


SECTIONS = {
    "print": Section(printing.to_a_file),
    "ftrace": Section(printing.against_the_kernels_tracer, needs=(X86_64,)),
    "inside": Section(printing.in_the_process, needs=(X86_64,)),
    "options": Section(printing.with_options, needs=("kprobe_multi",)),
    "chains": Section(printing.member_chains),
    "filter": Section(quiet.filters),
    "expression": Section(expressions.expressions),
    "aggregate": Section(quiet.aggregations),
    "tracepoint": Section(points.tracepoints),
    "syscalls": Section(points.system_calls, needs=("kprobe_multi",)),
    "pairs": Section(points.pairs),
    "outside": Section(calls.outside, needs=("kprobe_multi",)),
    "why": Section(calls.ready, needs=("kprobe_multi",)),
    "uprobe": Section(printing.user_return),
    "stacks": Section(stacks.user_stacks, needs=(X86_64,)),
    "start": Section(lifetime.start_and_exit),
    "glob": Section(lifetime.start_with_a_glob, needs=("kprobe_multi",)),
    "idle": Section(lifetime.idle),
    "scale": Section(lifetime.scaling),
    "attach": Section(lifetime.many_functions, TWO_CPUS, ("kprobe_multi",)),
    "flood": Section(flood.two_cpus, RACING),
    "resolve": Section(resolving.against_perf, None, ("dwarf", X86_64)),
}

Results = dict[tuple[str, str], list[Figure]]


def kernels(*arguments: str) -> list[str]:
    return subprocess.check_output(["tests/guest/kernels", *arguments], text=True).split()


def measure_here(build: Path, kernel: str, names: list[str]) -> Results:
    """A section that turns out unsound is reported, and left out of the results."""
    results = {}
    for name in names:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                place = Place(build, Path(scratch), kernel)
                results[name, kernel] = list(SECTIONS[name].measure(place))
            outcome = ", ".join(f"{number(figure.ours)}/{number(figure.theirs)}"
                                for figure in results[name, kernel])
        except Unsound as problem:
            outcome = f"FAILED: {problem}"
        print(f"{name} on {kernel}: {outcome}", file=sys.stderr, flush=True)
    return results


def serve_as_guest(build: Path, kernel: str, names: list[str]) -> None:
    # The peers need these, and most machines have them mounted.
    subprocess.check_call(["mount", "-t", "debugfs", "none", "/sys/kernel/debug"])
    subprocess.check_call(["mount", "-t", "tracefs", "none", TRACEFS])
    time.sleep(BOOT_SETTLE_SECONDS)
    for (name, _), figures in measure_here(build, kernel, names).items():
        print(MARK + json.dumps([name, [dataclasses.asdict(figure) for figure in figures]]))


def measure_in_guest(build: Path, kernel: str, guest: tuple[str, ...], names: list[str]) -> Results:
    programs = build / "aarch64" if kernel in kernels("arm64") else build
    script = f"/usr/bin/python3 -B tests/bench/bench --as-guest --build '{programs}' -k {kernel} "
    command = ["tests/guest/run", *guest, "-k", kernel, "-s", str(build), "-t", str(GUEST_SECONDS),
               script + " ".join(names)]
    results = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or []:
            if line.startswith(MARK):
                name, figures = json.loads(line.removeprefix(MARK))
                results[name, kernel] = [Figure(**figure) for figure in figures]
            else:
                print(line, end="", file=sys.stderr, flush=True)
    return results if process.returncode == 0 else {}


def measure(build: Path, wanted: list[tuple[str, str]]) -> Results:
    def in_one_place(kernel: str, guest: tuple[str, ...] | None) -> Results:
        names = [name for name, its in wanted if its == kernel and SECTIONS[name].guest == guest]
        if guest is None or not names:
            return measure_here(build, kernel, names)
        return measure_in_guest(build, kernel, guest, names)

    chosen = list(dict.fromkeys(kernel for _, kernel in wanted))
    # Instruction counts do not mind company. Whatever is timed has the machine to itself.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        parts = list(pool.map(lambda kernel: in_one_place(kernel, COUNTING), chosen))
    parts += [in_one_place(kernel, guest) for guest in (TWO_CPUS, RACING, None)
              for kernel in chosen]
    return {key: figures for part in parts for key, figures in part.items()}


def refresh_page(figures: list[tuple[str, Figure]]) -> None:
    """Keeps the rows of the kernels that were not measured."""
    page, measured = PAGE.read_text(), {kernel for kernel, _ in figures}
    for name, is_headline in (("headlines", True), ("figures", False)):
        start, end = f"<!-- {name} -->\n", f"\n<!-- end of {name} -->"
        before, _, rest = page.partition(start)
        stated = [line[2:-2].split(" | ") for line in rest.partition(end)[0].splitlines()[2:]]
        rows = [row for row in stated if row[HEADINGS.index("Kernel")] not in measured]
        rows += [cells(kernel, figure) for kernel, figure in figures
                 if figure.is_headline == is_headline]
        page = before + start + as_markdown(rows) + rest[rest.index(end):]
    PAGE.write_text(page)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measure varsnoop beside its peers.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("-k", "--kernel", choices=kernels(), action="append",
                        help="may be repeated (default: those that get every test case)")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--refresh", action="store_true", help=f"put the table into {PAGE}")
    parser.add_argument("--check", action="store_true", help="fail if a figure is far off target")
    parser.add_argument("--as-guest", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    if arguments.refresh and arguments.sections:
        parser.error("--refresh needs every section")
    return arguments


def main() -> int:
    """Fails if something could not be measured. Only --check makes a failure of a figure."""
    arguments = parse_arguments()
    build = arguments.build.resolve()
    if arguments.as_guest:
        serve_as_guest(build, arguments.kernel[0], arguments.sections)
        return 0

    wanted = [(name, kernel) for name in arguments.sections or SECTIONS
              for kernel in arguments.kernel or kernels("--full")
              if kernel in kernels(*SECTIONS[name].needs)]
    results = measure(build, wanted)
    figures = [(key[1], figure) for key in wanted for figure in results.get(key, [])]
    rows = [cells(kernel, figure) for kernel, figure in figures]
    targets = [figure for _, figure in figures if figure.limit is not None]
    print(as_text(rows))
    print(f"{sum(not figure.is_missed for figure in targets)} of {len(targets)} targets met")
    (build / "bench/figures.md").write_text(as_markdown(rows) + "\n")
    if failed := [" on ".join(key) for key in wanted if key not in results]:
        print(f"Not measured: {', '.join(failed)}", file=sys.stderr)
        return 1
    if arguments.refresh:
        refresh_page(figures)
    return int(arguments.check and any(figure.judged > CLIFF * (figure.limit or 0)
                                       for figure in targets))
