"""Reading case files, whose format docs/testing.md describes."""

import re
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Iterator

from .expect import EXPECTATIONS

KERNELS = ("6.1", "6.12")
CONDITIONS = (*KERNELS, "dwarf", "no-dwarf")
DEBUG_MODES = {"no": (False,), "yes": (True,), "both": (False, True)}


class CaseFileError(Exception):
    """A case file that does not follow the format."""


@dataclass(frozen=True)
class Expectation:
    line: int
    condition: str
    word: str
    text: str


@dataclass
class Step:
    line: int
    command: str
    expectations: list[Expectation] = field(default_factory=list)

    def variables(self) -> list[str]:
        """The shell variables that the expectations mention."""
        text = " ".join(expectation.text for expectation in self.expectations)
        return sorted(set(re.findall(r"\$\{(\w+)\}", text)))


@dataclass
class Case:
    path: Path
    name: str = ""
    host: bool = False
    kernels: tuple[str, ...] = KERNELS
    debug: tuple[bool, ...] = (False,)
    variants: tuple[str, ...] = ("",)
    boot: str | None = None
    parallel: bool = False
    timeout: int = 300
    steps: list[Step] = field(default_factory=list)


@dataclass(frozen=True)
class Trial:
    """One run of a case: on one kernel (or none), with or without debug info."""

    case: Case
    kernel: str
    debug: bool
    variant: str

    def title(self) -> str:
        where = " ".join(filter(None, ["host" if self.case.host else "", self.kernel]))
        where += "+dwarf" if self.debug else ""
        variant = f" [{self.variant}]" if len(self.case.variants) > 1 else ""
        return f"{where} {self.case.path.stem}: {self.case.name}{variant}"

    def meets(self, condition: str) -> bool:
        return condition in ("", self.kernel, "dwarf" if self.debug else "no-dwarf")


def trials(case: Case) -> list[Trial]:
    modes = (False,) if case.host else case.debug
    return [Trial(case, *choice) for choice in product(case.kernels or [""], modes, case.variants)]


def directives(path: Path) -> Iterator[tuple[int, str]]:
    """Each directive with its indented lines, and the number of its first line."""
    start, lines = 0, list[str]()
    for number, line in enumerate(path.read_text("utf-8").split("\n"), 1):
        if lines and line.startswith(("\t", "    ")):
            lines.append(line[1:] if line[0] == "\t" else line[4:])
        elif line and not line.startswith("#"):
            if lines:
                yield start, "\n".join(lines)
            start, lines = number, [line]
    if lines:
        yield start, "\n".join(lines)


def split_word(text: str) -> tuple[str, str]:
    word, *rest = re.split(r"[ \n]", text, maxsplit=1)
    return word, "".join(rest)


def apply_setting(case: Case, word: str, text: str) -> None:
    words = text.split()
    if word == "on" and words and set(words) <= {"host", *KERNELS}:
        case.host = "host" in words
        case.kernels = tuple(kernel for kernel in KERNELS if kernel in words)
    elif word == "debug" and text in DEBUG_MODES:
        case.debug = DEBUG_MODES[text]
    elif word == "each" and words:
        case.variants = tuple(words)
    elif word == "boot":
        case.boot = text
    elif word == "cpus" and text == "parallel":
        case.parallel = True
    elif word == "timeout" and text.isdigit():
        case.timeout = int(text)
    else:
        raise CaseFileError(f"'{word} {text}' is neither a setting nor a step")


def parse_expectation(line: int, directive: str) -> Expectation:
    condition = ""
    word, text = split_word(directive)
    if word.endswith(":") and word[:-1] in CONDITIONS:
        condition = word[:-1]
        word, text = split_word(text)
    if word in ("stdout", "stderr"):
        verb, text = split_word(text)
        word += " " + verb
    if word not in EXPECTATIONS:
        raise CaseFileError(f"'{word}' is not one of: {', '.join(EXPECTATIONS)}")
    return Expectation(line, condition, word, text)


def read_cases(path: Path) -> list[Case]:
    defaults = case = Case(path)
    cases = list[Case]()
    for line, directive in directives(path):
        word, text = split_word(directive)
        try:
            if word == "==":
                if any(other.name == text for other in cases):
                    raise CaseFileError(f"there is already a case '{text}'")
                case = replace(defaults, name=text, steps=[])
                cases.append(case)
            elif word == "$" and cases:
                case.steps.append(Step(line, text))
            elif case.steps:
                case.steps[-1].expectations.append(parse_expectation(line, directive))
            else:
                apply_setting(case, word, text)
        except CaseFileError as error:
            raise CaseFileError(f"{path}:{line}: {error}") from None
    for case in cases:
        if not any(step.expectations for step in case.steps):
            raise CaseFileError(f"{path}: '{case.name}' expects nothing")
    return cases
