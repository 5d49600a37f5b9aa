"""Running things: a batch of trials in a guest, one trial on the host, or a test program."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Iterator

from .kernels import TOP
from .matrix import Trial
from .trial import excerpt, judge, write_script

SHELL = TOP / "tests/e2e/shell"
BOOT_SECONDS = 180
BOOT_ATTEMPTS = 3
# What QEMU's racing CPUs can do: run a breakpoint that the kernel has taken out again, or crash.
EMULATOR_FAULTS = ("int3: 0000", "guest: QEMU crashed")
PROGRAM_SECONDS = 900


class BootFailure(Exception):
    """The guest ended or hung before any case, and so before varsnoop, had run in it."""


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    closed: bool = False
    failures: list[str] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def record(self, title: str, started: float, report: str, passed: int = 0,
               failed: int = 0) -> None:
        """Counts one test, unless told of more. It has failed if there is a report."""
        with self.lock:
            if report:
                self.passed += passed
                self.failed += failed or 1
                self.failures.append(title)
            else:
                self.passed += passed or 1
            print(f"{'FAIL' if report else 'ok  '} {title} ({time.monotonic() - started:.1f} s)")
            print(indent(report, "     "), end="", flush=True)


def run_to_end(command: list[str], variables: dict[str, str], seconds: int) -> tuple[str, str]:
    """Returns the output and what went wrong. Nothing that the command starts outlives it."""
    environment = os.environ | {"LC_ALL": "C.UTF-8"} | variables
    environment.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([str(TOP / "tests/no-probes"), *command], cwd=TOP,
                                   env=environment, stdin=subprocess.DEVNULL, stdout=output,
                                   stderr=output, start_new_session=True)
        try:
            status = process.wait(seconds)
            trouble = f"ended with status {status}\n" if status else ""
        except subprocess.TimeoutExpired:
            trouble = f"still running after {seconds} s\n"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return output.read().decode("utf-8", "replace"), trouble


def run_program(program: str, build: Path, tally: Tally) -> None:
    """A cmocka program counts as its tests, any other as one."""
    started = time.monotonic()
    variables = {"BUILD": str(build)}
    output, trouble = run_to_end([os.path.abspath(program)], variables, PROGRAM_SECONDS)
    passed = len(re.findall(r"^\[ +OK \]", output, re.MULTILINE))
    failed = len(set(re.findall(r"^\[ +(?:FAILED|SKIPPED) +\] (\w+)$", output, re.MULTILINE)))
    if failed and not trouble:
        trouble = "a test failed or was skipped\n"
    details = re.sub(r"^\[ +(RUN|OK) +\].*\n", "", output, flags=re.MULTILINE)
    tally.record(program, started, trouble and details + trouble, passed, failed)


def run_on_host(trial: Trial, build: Path, tally: Tally) -> None:
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="varsnoop-") as temporary:
        folder = Path(temporary) / "case"
        write_script(trial, build, folder)
        variables = {"PATH": f"{build}:{build}/e2e:{os.environ['PATH']}:/usr/sbin"}
        output, trouble = run_to_end([str(SHELL / "case"), str(folder), f"{temporary}/work"],
                                     variables, trial.case.timeout)
        report = judge(trial, folder) + (trouble and output + trouble)
        tally.record(trial.title(), started, report)


def kernel_of(trials: list[Trial]) -> str:
    assert trials[0].kernel
    return trials[0].kernel.name


def guest_command(trials: list[Trial], build: Path, results: Path) -> list[str]:
    programs = trials[0].programs(build)
    assert trials[0].kernel
    script = shlex.join(["env", f"BUILD={programs}", f"VARSNOOP_WITHOUT={trials[0].kernel.without}",
                         str(SHELL / "batch"), str(results)])
    seconds = BOOT_SECONDS + sum(trial.case.timeout for trial in trials)
    options = [] if build.is_relative_to(TOP) else ["-s", str(build)]
    if trials[0].case.parallel:
        options.append("-p")
    return [str(TOP / "tests/guest/run"), "-k", kernel_of(trials), "-a", trials[0].case.boot or "",
            "-t", str(seconds), "-s", str(results), *options, script]


def lines_in_time(guest: "subprocess.Popen[str]", trials: list[Trial]) -> Iterator[str]:
    """The guest's output. A hung guest cannot enforce a case's time-out, so this ends it."""
    limits = iter([trial.case.timeout + BOOT_SECONDS for trial in trials])

    def alarm_after(seconds: int) -> threading.Timer:
        timer = threading.Timer(seconds, guest.send_signal, [signal.SIGALRM])
        timer.start()
        return timer

    alarm = alarm_after(BOOT_SECONDS)
    try:
        for line in guest.stdout or ():
            if line in ("@ready\n", "@done\n"):
                alarm.cancel()
                alarm = alarm_after(next(limits, BOOT_SECONDS))
            yield line
    finally:
        alarm.cancel()


def boot_once(trials: list[Trial], build: Path, results: Path, tally: Tally) -> int:
    """Runs trials until one leaves the guest in doubt. Returns how many were judged."""
    with open(results / "list", "w", encoding="utf-8") as listing:
        for number, trial in enumerate(trials):
            write_script(trial, build, results / str(number))
            print(number, trial.case.timeout, "show" if trial.debug else "hide", file=listing)
    booted, judged, noise, started = False, 0, "", time.monotonic()
    with subprocess.Popen(guest_command(trials, build, results), cwd=TOP, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          errors="replace") as guest:
        for line in lines_in_time(guest, trials):
            if line == "@ready\n":
                booted, started = True, time.monotonic()
            elif line == "@done\n":
                report = judge(trials[judged], results / str(judged))
                tally.record(trials[judged].title(), started, report and report + noise)
                judged, noise, started = judged + 1, "", time.monotonic()
            else:
                noise += line
    noise += f"the guest ended with status {guest.returncode}\n"
    if not booted:
        raise BootFailure(excerpt("guest", noise))
    if (judged < len(trials) and trials[0].case.parallel
            and any(fault in noise for fault in EMULATOR_FAULTS)):
        if not judged:
            raise BootFailure(excerpt("guest", noise))
        print(f"note {kernel_of(trials)} met a fault of the emulator; trying again")
        return judged
    if judged < len(trials):
        tally.record(trials[judged].title(), started,
                     judge(trials[judged], results / str(judged)) + noise)
        return judged + 1
    if guest.returncode:
        tally.record(f"{kernel_of(trials)} shutdown", started, noise)
    return judged


def run_in_guest(trials: list[Trial], build: Path, tally: Tally) -> None:
    """A boot that fails is tried again. A case is only after a fault of the emulator."""
    failed_boots = 0
    while trials and not tally.closed:
        started = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(prefix="varsnoop-") as results:
                trials = trials[boot_once(trials, build, Path(results).resolve(), tally):]
        except BootFailure as failure:
            failed_boots += 1
            if failed_boots == BOOT_ATTEMPTS:
                tally.record(f"{kernel_of(trials)} boot", started, str(failure), 0, len(trials))
                return
            print(f"note {kernel_of(trials)} did not boot; trying again")
            print(indent(str(failure), "     "), end="", flush=True)
