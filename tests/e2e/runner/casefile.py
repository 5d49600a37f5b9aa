"""Reading case files, whose format docs/testing.md describes."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterator

from .expect import EXPECTATIONS
from .kernels import FEATURES, KERNELS, is_need

# A case whose steps mention these files needs the feature that gives them.
IMPLIED_NEEDS = {
    "dwarf": r"\$\{?(OTHER_)?(VMLINUX|MODULES|PLANS)\b",
    "fixture": r"\bload_fixture\b|\$\{?FIXTURE\b|\$PLANS/module\b",
}
DEFAULT_TIMEOUT = 300
USUAL_SECONDS = 5
DEBUG_MODES = {"no": (False,), "yes": (True,), "both": (False, True)}


class CaseFileError(Exception):
    """A case file that does not follow the format."""


@dataclass(frozen=True)
class Expectation:
    line: int
    conditions: tuple[str, ...]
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


@dataclass(frozen=True)
class Variant:
    word: str = ""
    needs: tuple[str, ...] = ()
    is_extra: bool = False  # `make test` leaves it out


@dataclass
class Case:
    path: Path
    name: str = ""
    host: bool = False
    needs: tuple[str, ...] = ()
    core: bool = False
    once: bool = False
    debug: tuple[bool, ...] = (False,)
    variants: tuple[Variant, ...] = (Variant(),)
    boot: str | None = None
    parallel: bool = False
    timeout: int = DEFAULT_TIMEOUT
    steps: list[Step] = field(default_factory=list)

    def expected_seconds(self) -> float:
        """A case that asks for more time than the default is taken to use a tenth of it."""
        return self.timeout / 10 if self.timeout > DEFAULT_TIMEOUT else USUAL_SECONDS

    def script(self) -> str:
        return "\n".join(step.command for step in self.steps)

    def is_about_a_kernel(self) -> bool:
        named = re.search(r"\$\{?(KERNEL|RELEASE|IMAGE)\b", self.script())
        return not self.host or bool(named or self.all_needs())

    def tells_kernels_apart(self) -> bool:
        """Whether what it does or expects depends on the kernel, by its own account."""
        prefixes = {condition for step in self.steps for expectation in step.expectations
                    for condition in expectation.conditions}
        return bool(prefixes - {"dwarf", "no-dwarf"}
                    or re.search(r"\bhas [a-z_]+\b|\$\{?KERNEL\b", self.script()))

    def all_needs(self) -> set[str]:
        implied = [need for need, sign in IMPLIED_NEEDS.items() if re.search(sign, self.script())]
        return {*self.needs, *implied}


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


def checked_needs(words: list[str]) -> tuple[str, ...]:
    for word in words:
        if not is_need(word):
            raise CaseFileError(f"'{word}' is no CONFIG_ option, nor one of: {', '.join(FEATURES)}")
    return tuple(words)


def parse_variant(text: str) -> Variant:
    *needs, word = text.split(":")
    return Variant(word, checked_needs([need for need in needs if need != "extra"]),
                   "extra" in needs)


def apply_setting(case: Case, word: str, text: str) -> None:
    words = text.split()
    if word == "on" and text in ("host", "guest"):
        case.host = text == "host"
    elif word == "needs" and words:
        case.needs += checked_needs(words)
    elif word == "core" and not text:
        case.core = True
    elif word == "once" and not text:
        case.once = True
    elif word == "debug" and text in DEBUG_MODES:
        case.debug = DEBUG_MODES[text]
    elif word == "each" and words:
        case.variants = tuple(map(parse_variant, words))
    elif word == "boot":
        case.boot = text
    elif word == "cpus" and text == "parallel":
        case.parallel = True
    elif word == "timeout" and text.isdigit():
        case.timeout = int(text)
    else:
        raise CaseFileError(f"'{word} {text}' is neither a setting nor a step")


def parse_expectation(line: int, directive: str) -> Expectation:
    conditions = []
    word, text = split_word(directive)
    while word.endswith(":"):
        conditions.append(word[:-1])
        checked_needs([each for each in word[:-1].split("|")
                       if each.removeprefix("no-") not in KERNELS])
        word, text = split_word(text)
    if word in ("stdout", "stderr"):
        verb, text = split_word(text)
        word += " " + verb
    if word not in EXPECTATIONS:
        raise CaseFileError(f"'{word}' is not one of: {', '.join(EXPECTATIONS)}")
    return Expectation(line, tuple(conditions), word, text)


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
