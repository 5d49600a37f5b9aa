"""The command line: choose what to run, spread it over the cores, print the count."""

import argparse
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Callable

from .casefile import CaseFileError, read_cases
from .execute import Tally, run_in_guest, run_on_host, run_program
from .kernels import KERNELS, TOP
from .matrix import Trial, trials
from .shards import boots

CASES = TOP / "tests/e2e/cases"
MOST_JOBS = 6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run end-to-end cases; see docs/testing.md.")
    parser.add_argument("topics", nargs="*", metavar="TOPIC",
                        help="a case file, by path or bare name (default: all)")
    parser.add_argument("-n", "--name", default="", metavar="REGEX",
                        help="only the cases whose title matches")
    parser.add_argument("-k", "--kernel", choices=KERNELS, action="append",
                        help="every case that this kernel can run; may be repeated")
    parser.add_argument("--all", dest="kernel", action="store_const", const=list(KERNELS),
                        help="every case on every kernel")
    parser.add_argument("--core", action="store_true", help="only the core set")
    parser.add_argument("--host", action="store_true", help="only the cases that need no guest")
    parser.add_argument("-j", "--jobs", type=int,
                        help="how many at once (default: one a core, and one to fill their waits)",
                        default=min(len(os.sched_getaffinity(0)) + 1, MOST_JOBS))
    parser.add_argument("-l", "--list", action="store_true", help="list the cases and stop")
    parser.add_argument("--inputs", action="store_true",
                        help="print the make goals for the kernels' files that they need, and stop")
    parser.add_argument("--build", type=Path, default=TOP / "build", metavar="FOLDER")
    parser.add_argument("--programs", nargs="*", default=[], metavar="PROGRAM",
                        help="test programs to run and count as well")
    return parser.parse_args()


def select(arguments: argparse.Namespace) -> list[Trial]:
    paths = [Path(topic) if "." in topic else CASES / f"{topic}.cases"
             for topic in arguments.topics] or sorted(CASES.glob("*.cases"))
    cases = [case for path in paths for case in read_cases(Path(os.path.relpath(path)))
             if (case.core or not arguments.core) and (case.host or not arguments.host)]
    kernels = [KERNELS[name] for name in arguments.kernel] if arguments.kernel else None
    return [trial for case in cases for trial in trials(case, kernels)
            if re.search(arguments.name, trial.title())]


def main() -> int:
    arguments = parse_arguments()
    try:
        chosen = select(arguments)
    except (CaseFileError, OSError) as error:
        sys.exit(str(error))
    if not chosen:
        sys.exit("no case matches")
    if arguments.inputs:
        print(*sorted({goal for trial in chosen for goal in trial.inputs(arguments.build)}))
        return 0
    if arguments.list:
        print("\n".join(trial.title() for trial in chosen))
        return 0

    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    build, tally = arguments.build.resolve(), Tally()
    jobs: list[Callable[[Path, Tally], None]] = [
        *(partial(run_program, program) for program in arguments.programs),
        *(partial(run_in_guest, batch) for batch in boots(chosen, arguments.jobs)),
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
