"""The kernels that tests/kernels lists, their features, and their files."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Kernel:
    name: str
    gets_every_case: bool
    features: frozenset[str]
    # A stand-in is the kernel `name` with these features switched off, under a title of its own.
    title: str
    without: str = ""
    takes_turns: bool = False
    gets_core_set: bool = False

    def part(self, part: str) -> str:
        """Fetches that part if the cache lacks it."""
        return fetch(self.name, part)

    def meets(self, need: str) -> bool:
        """A need is a feature or a CONFIG_ option, or either after "no-"."""
        if need.startswith("no-"):
            return not self.meets(need.removeprefix("no-"))
        if need.startswith("CONFIG_"):
            return need in options(self.part("config"))
        return need in self.features


@cache
def fetch(name: str, part: str) -> str:
    return subprocess.check_output([TOP / "tests/guest/fetch", name, part], text=True).strip()


@cache
def options(config: str) -> set[str]:
    return set(re.findall(r"^(CONFIG_\w+)=", Path(config).read_text("utf-8"), re.MULTILINE))


def read_kernels() -> dict[str, Kernel]:
    rows = [line.split() for line in (TOP / "tests/kernels").read_text("utf-8").splitlines()
            if line and not line.startswith("#")]
    usual = {word.removeprefix("no-") for row in rows for word in row[4:] if word.startswith("no-")}
    kernels = {}
    for name, cases, source, package, *words in rows:
        features = frozenset(word for word in usual.union(words)
                             if not word.startswith("no-") and f"no-{word}" not in words)
        kernels[name] = (Kernel(source, False, features, name, without=package)
                         if cases == "stand-in" else
                         Kernel(name, cases == "all", features, name, takes_turns=cases == "turns",
                                gets_core_set=cases != "none"))
    return kernels


KERNELS = read_kernels()
FEATURES = sorted({feature for kernel in KERNELS.values() for feature in kernel.features})


def is_need(word: str) -> bool:
    word = word.removeprefix("no-")
    return word in FEATURES or re.fullmatch(r"CONFIG_\w+", word) is not None


def other_than(kernel: Kernel) -> Kernel:
    """A different kernel, whose debug package the tests fetch in any case."""
    return next(other for other in KERNELS.values()
                if other.name != kernel.name and other.gets_every_case and other.meets("dwarf"))
