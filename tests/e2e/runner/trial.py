"""A trial's folder: the script that the shell side runs, and judging what it leaves there.

Step N leaves N.out, N.err and, once it has ended, N.end: its status and then the variables that
its expectations mention, each followed by a NUL.
"""

import re
import shlex
from pathlib import Path
from textwrap import indent

from .casefile import Expectation, Step
from .expect import EXPECTATIONS, Bindings
from .matrix import Trial
from .outcome import Mismatch, Outcome

SHOWN_LINES = 40
SHOWN_COLUMNS = 500


def write_script(trial: Trial, build: Path, folder: Path) -> None:
    lines = [f"export {name}={shlex.quote(value)}"
             for name, value in trial.variables(build).items()]
    for number, step in enumerate(trial.case.steps):
        base = shlex.quote(str(folder / str(number)))
        values = "".join(f' "${{{name}-<unset {name}>}}"' for name in step.variables())
        lines.append(f"eval {shlex.quote(step.command)} >{base}.out 2>{base}.err")
        lines.append(f"printf '%s\\0' $?{values} >{base}.end")
    folder.mkdir()
    (folder / "steps").write_text("\n".join(lines) + "\n", "utf-8")


def read_text(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""


def excerpt(title: str, text: str) -> str:
    lines = [line[:SHOWN_COLUMNS] for line in text.removesuffix("\n").split("\n")]
    half = SHOWN_LINES // 2
    if len(lines) > SHOWN_LINES:
        lines[half:-half] = [f"... {len(lines) - SHOWN_LINES} more lines"]
    shown = re.sub(r"[\0-\10\13-\37]", lambda found: repr(found[0])[1:-1], "\n".join(lines))
    return f"{title}:\n{indent(shown, '| ')}\n" if text else f"{title}: empty\n"


def unmet(expectations: list[Expectation], outcome: Outcome, variables: dict[str, str],
          bindings: Bindings) -> list[str]:
    problems = []
    words = {expectation.word for expectation in expectations}
    try:
        if "status" not in words and outcome.status != 0:
            problems.append(f"the status is {outcome.status}, not 0")
        if "partial" not in words:
            outcome.check_rules()
    except (Mismatch, KeyError, TypeError) as error:
        problems.append(repr(error))
    for expectation in expectations:
        text = re.sub(r"\$\{(\w+)\}", lambda found: variables[found[1]], expectation.text)
        try:
            EXPECTATIONS[expectation.word](outcome, text, bindings)
        except Exception as error:  # A `check` can raise anything; all of it is a failure.
            why = str(error) if isinstance(error, Mismatch) else repr(error)
            stated = text[:2 * SHOWN_COLUMNS].replace("\n", "\n    ")
            problems.append(f"line {expectation.line}: {expectation.word} {stated}\n"
                            f"  -> {why[:2 * SHOWN_COLUMNS]}")
    return problems


def judge_step(trial: Trial, step: Step, base: Path, bindings: Bindings) -> str:
    stdout, stderr, end = (read_text(base.with_suffix(s)) for s in (".out", ".err", ".end"))
    if end:
        status, *values = end.split("\0")
        stated = [each for each in step.expectations if all(map(trial.meets, each.conditions))]
        problems = unmet(stated, Outcome(int(status), stdout, stderr),
                         dict(zip(step.variables(), values)), bindings)
    else:
        problems = ["this step never ended"]
    if not problems:
        return ""
    return "".join([
        f"{trial.case.path}:{step.line}: $ {step.command}\n",
        *(problem + "\n" for problem in problems),
        excerpt("stdout", stdout),
        excerpt("stderr", stderr),
    ])


def judge(trial: Trial, folder: Path) -> str:
    """What went wrong, or nothing."""
    bindings: Bindings = {}
    reports = []
    for number, step in enumerate(trial.case.steps):
        reports.append(judge_step(trial, step, folder / str(number), bindings))
        if not (folder / f"{number}.end").exists():
            break
    return "".join(reports)
