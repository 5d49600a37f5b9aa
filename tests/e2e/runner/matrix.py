"""Where each case runs, and which files those runs need."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from .casefile import Case, CaseFileError, Variant
from .kernels import KERNELS, TOP, Kernel, other_than

FIXTURE_BUILDS = ("gcc", "split", "clang")
SMALL_MODULES = ("shapes", "target", "first", "second")
# Files that are costly to make, by what a case that needs one mentions.
ON_DEMAND = {
    "servers.sh": "servers/fetched",
    "$BUILD/bundle": "bundle/config.json",
    "$BUILD/schema": "schema/daemonset.json",
}


@dataclass(frozen=True)
class Trial:
    """One run of a case: on one kernel (or none), with or without debug info."""

    case: Case
    kernel: Kernel | None
    debug: bool
    variant: Variant

    def title(self) -> str:
        where = ["host"] * self.case.host + ([self.kernel.title] if self.kernel else [])
        variant = f" [{self.variant.word}]" if len(self.case.variants) > 1 else ""
        return (f"{' '.join(where)}{'+dwarf' * self.debug} "
                f"{self.case.path.stem}: {self.case.name}{variant}")

    def meets(self, condition: str) -> bool:
        """Whether an expectation with this prefix applies."""
        if "|" in condition:
            return any(map(self.meets, condition.split("|")))
        if condition.startswith("no-"):
            return not self.meets(condition.removeprefix("no-"))
        if condition == "dwarf":
            return self.debug
        return self.kernel is not None and (condition == self.kernel.name
                                            or self.kernel.meets(condition))

    def fixture_builds(self) -> set[str]:
        if "fixture" not in self.case.all_needs():
            return set()
        named = re.findall(r"(?:load_fixture |FIXTURE\"?/)(\w+)", self.case.script())
        return {"gcc", self.variant.word, *named} & set(FIXTURE_BUILDS)

    def needs(self) -> set[str]:
        needs = {*self.case.all_needs(), *self.variant.needs}
        if self.debug:
            needs.add("dwarf")
        elif "fixture" in needs:
            needs.add("module_btf")
        if "clang" in self.fixture_builds():
            needs.add("clang_fixture")
        return needs

    def is_in_arm64_guest(self) -> bool:
        return not self.case.host and self.kernel is not None and self.kernel.meets("arm64")

    def programs(self, build: Path) -> Path:
        """The build folder of the programs that can run where it does."""
        return build / "aarch64" if self.is_in_arm64_guest() else build

    def is_possible(self) -> bool:
        """A case on the host gets an arm64 kernel's files only if it asks for them."""
        if self.case.host and self.meets("arm64") and "arm64" not in self.needs():
            return False
        return self.kernel is None or all(map(self.kernel.meets, self.needs()))

    def is_routine(self) -> bool:
        """Whether `make test` has it. Core cases alone do not earn a debug package's download."""
        return (self.kernel is None or self.kernel.gets_every_case
                or self.case.core and "dwarf" not in self.needs() and self.kernel.gets_core_set)

    def variables(self, build: Path) -> dict[str, str]:
        variables = {"TOP": str(TOP), "BUILD": str(self.programs(build)),
                     "each": self.variant.word}
        if not self.kernel:
            return variables
        variables |= {
            "KERNEL": self.kernel.name,
            "FEATURES": " ".join(sorted(self.kernel.features)),
            "RELEASE": self.kernel.part("release"),
            "IMAGE": self.kernel.part("image"),
            "FIXTURE": str(build / "fixtures/module" / self.kernel.name),
        }
        if "dwarf" in self.needs():
            other = other_than(self.kernel)
            variables |= {
                "VMLINUX": self.kernel.part("vmlinux"),
                "MODULES": self.kernel.part("modules"),
                "PLANS": str(build / "plans" / self.kernel.name),
                "OTHER_VMLINUX": other.part("vmlinux"),
                "OTHER_PLANS": str(build / "plans" / other.name),
            }
        return variables

    def inputs(self, build: Path) -> set[str]:
        """The make goals for its kernel's files, and for the others that are made on demand."""
        goals = {f"{self.programs(build)}/{file}" for sign, file in ON_DEMAND.items()
                 if sign in self.case.script()}
        if not self.kernel:
            return goals
        name = self.kernel.name
        goals.add(f"fetch-{name}-image")
        goals |= {f"{build}/fixtures/module/{name}/{each}/vs-fixture.ko"
                  for each in self.fixture_builds()}
        goals |= {f"{build}/fixtures/{module}/{name}/gcc/vs-{module}.ko"
                  for module in re.findall(r"(?:_module|_patch) (\w+)", self.case.script())
                  if module in SMALL_MODULES}
        if self.is_in_arm64_guest():
            named = re.findall(r'\$BUILD"?/([\w/.+-]+)', self.case.script())
            goals |= {f"arm64/{start}" for start in ("e2e/workload", *named)}
            goals.add(f"fetch-{name}-userland")
        if "fixture" in self.needs():
            goals.add(f"fetch-{name}-compiler")
        if "dwarf" in self.needs():
            goals.add(f"fetch-{name}-debug")
        for other, plan in re.findall(r"\$(OTHER_)?PLANS/(\w+)", self.case.script()):
            goals.add(f"{build}/plans/{other_than(self.kernel).name if other else name}/{plan}")
        return goals


def once_a_kernel(chosen: list[Trial]) -> list[Trial]:
    """Of the runs with and without debug info: the first kernel's with, and the others' without."""
    kept = []
    for trial in chosen:
        with_debug = [other.kernel for other in chosen
                      if other.debug and other.variant == trial.variant]
        if len(with_debug) < 2 or trial.debug == (trial.kernel == with_debug[0]):
            kept.append(trial)
    return kept


def by_turns(chosen: list[Trial]) -> list[Trial]:
    """Of the runs of a case that expects the same everywhere, those that `make test` has time for.

    A core case runs on one of the kernels that take turns, and any other on one of those that get
    every case. Its name decides which, so that a run can be repeated.
    """
    case, variant = chosen[0].case, chosen[0].variant
    group = [trial for trial in chosen if trial.kernel
             and (trial.kernel.takes_turns if case.core else trial.kernel.gets_every_case)]
    if not group or case.tells_kernels_apart() or (len(case.debug) > 1 and not case.core):
        return chosen
    picked = group[zlib.crc32((case.name + variant.word).encode()) % len(group)]
    return [trial for trial in chosen if trial is picked or trial not in group]


def trials(case: Case, kernels: list[Kernel] | None) -> list[Trial]:
    """The runs of a case on these kernels; without any, those of `make test`."""
    chosen = list[Trial]()
    for debug in (False,) if case.host else case.debug:
        for variant in case.variants:
            if variant.is_extra and kernels is None:
                continue
            if not case.is_about_a_kernel() and not variant.needs:
                chosen.append(Trial(case, None, debug, variant))
                continue
            possible = [trial for kernel in KERNELS.values()
                        if (trial := Trial(case, kernel, debug, variant)).is_possible()]
            if not possible:
                needs = ", ".join(sorted(Trial(case, None, debug, variant).needs()))
                raise CaseFileError(f"{case.path}: no kernel has what '{case.name}' needs: {needs}")
            if kernels is None:
                wanted = [trial for trial in possible if trial.is_routine()] or possible[:1]
                wanted = wanted if case.once else by_turns(wanted)
            else:
                wanted = [trial for trial in possible if trial.kernel in kernels]
            chosen += wanted[:1] if case.once else wanted
    return chosen if kernels or len(case.debug) == 1 else once_a_kernel(chosen)
