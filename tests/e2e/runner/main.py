"""The command line: choose what to run, spread it over the cores, print the count."""

import argparse
import os
import re
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Callable

from .casefile import KERNELS, CaseFileError, Trial, read_cases, trials
from .execute import TOP, Tally, run_in_guest, run_on_host, run_program

CASES = TOP / "tests/e2e/cases"
MOST_JOBS = 6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run end-to-end cases; see docs/testing.md.")
    parser.add_argument("topics", nargs="*", metavar="TOPIC",
                        help="a case file, by path or bare name (default: all)")
    parser.add_argument("-n", "--name", default="", metavar="REGEX",
                        help="only the cases whose title matches")
    parser.add_argument("-k", "--kernel", choices=[*KERNELS, "host"],
                        help="only this kernel, or only the cases that need no guest")
    parser.add_argument("-j", "--jobs", type=int, help="how many at once (default: one a core)",
                        default=min(len(os.sched_getaffinity(0)), MOST_JOBS))
    parser.add_argument("-l", "--list", action="store_true", help="list the cases and stop")
    parser.add_argument("--build", type=Path, default=TOP / "build", metavar="FOLDER")
    parser.add_argument("--programs", nargs="*", default=[], metavar="PROGRAM",
                        help="test programs to run and count as well")
    return parser.parse_args()


def select(arguments: argparse.Namespace) -> list[Trial]:
    paths = [Path(topic) if "." in topic else CASES / f"{topic}.cases"
             for topic in arguments.topics] or sorted(CASES.glob("*.cases"))
    chosen = [trial for path in paths for case in read_cases(Path(os.path.relpath(path)))
              for trial in trials(case) if re.search(arguments.name, trial.title())]
    if arguments.kernel == "host":
        return [trial for trial in chosen if trial.case.host]
    return [trial for trial in chosen if trial.kernel in (arguments.kernel or trial.kernel, "")]


def batches(chosen: list[Trial], jobs: int) -> list[list[Trial]]:
    """The guest trials by boot, longest first. Spare cores share out the ordinary boots."""
    boots = defaultdict[tuple[str, str | None, bool, int], list[Trial]](list)
    shards = max(1, jobs // len(KERNELS))
    ordinary = defaultdict[str, int](int)
    for trial in chosen:
        if trial.case.host:
            continue
        shard = 0
        if trial.case.boot is None and not trial.case.parallel:
            shard = ordinary[trial.kernel] % shards
            ordinary[trial.kernel] += 1
        boots[trial.kernel, trial.case.boot, trial.case.parallel, shard].append(trial)
    return sorted(boots.values(), key=len, reverse=True)


def main() -> int:
    arguments = parse_arguments()
    try:
        chosen = select(arguments)
    except (CaseFileError, OSError) as error:
        sys.exit(str(error))
    if not chosen:
        sys.exit("no case matches")
    if arguments.list:
        print("\n".join(trial.title() for trial in chosen))
        return 0

    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    build, tally = arguments.build.resolve(), Tally()
    jobs: list[Callable[[Path, Tally], None]] = [
        *(partial(run_in_guest, batch) for batch in batches(chosen, arguments.jobs)),
        *(partial(run_program, program) for program in arguments.programs),
        *(partial(run_on_host, trial) for trial in chosen if trial.case.host),
    ]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        try:
            for future in [pool.submit(job, build, tally) for job in jobs]:
                future.result()
        finally:
            tally.closed = True
            pool.shutdown(cancel_futures=True)
    for title in tally.failures:
        print("failed:", title)
    print(f"{tally.passed} passed, {tally.failed} failed")
    return 1 if tally.failed else 0
