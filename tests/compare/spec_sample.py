"""A seeded sample of specs: functions, inlined functions, FUNC:LINE and SRC:LINE in equal parts."""

import random
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from kernel_file import KernelFile
from unit_dump import Entry, read_unit

SPECS_OF_EACH_KIND_IN_A_UNIT = 3
KINDS = 4
HEADER_SIZE = 12  # of a DWARF 5 unit


@dataclass(frozen=True)
class Spec:
    text: str
    unit: Entry
    function: str
    file: str
    first_line: int  # of the function
    line: int  # 0 for the function's entry


@cache
def copies_in(unit: Entry) -> list[Entry]:
    return [entry for entry in unit.walk()
            if entry.tag in ("subprogram", "inlined_subroutine") and entry.start]


def pick_units(kernel: KernelFile, chance: random.Random, count: int) -> list[Entry]:
    """Units with more code are likelier, as their statements would be."""
    sizes: Counter[int] = Counter()
    root = 0
    for line in kernel.lines_of("ranges", "readelf", "--debug-dump=aranges"):
        if match := re.search(r"\.debug_info: +(\w+)", line):
            root = int(match[1], 0) + HEADER_SIZE
        elif match := re.fullmatch(r" +([0-9a-f]{16}) ([0-9a-f]{16})\n", line):
            if kernel.is_between(int(match[1], 16), "_stext", "_etext"):
                sizes[root] += int(match[2], 16)
    units: list[Entry] = []
    while len(units) < count:
        root = chance.choices(list(sizes), list(sizes.values()))[0]
        del sizes[root]
        unit = read_unit(kernel, root)
        if any(copy.tag == "inlined_subroutine" for copy in copies_in(unit)):
            units.append(unit)
    return units


def line_specs(kernel: KernelFile, unit: Entry, copies: list[Entry]) -> list[tuple[Spec, Spec]]:
    """Each statement line of the unit's own file, in both spellings."""
    file = unit.name.rsplit("/", 1)[-1]
    starts = {copy.number("decl_line"): copy.name
              for copy in unit.children if copy.tag == "subprogram" and copy.file == file
              and "declaration" not in copy.attributes}
    lines = {row.line
             for copy in copies if copy.tag == "subprogram"
             for start, end in copy.ranges for address in range(start, end)
             for row in kernel.rows.get(address, []) if row.is_statement and row.file == file}
    specs = []
    for line in sorted(lines):
        if first := max((start for start in starts if start < line), default=0):
            name = starts[first]
            specs.append((Spec(f"{name}:{line - first}", unit, name, file, first, line),
                          Spec(f"{unit.name}:{line}", unit, name, file, first, line)))
    return specs


def sample_specs(kernel: KernelFile, seed: int, count: int) -> list[Spec]:
    chance = random.Random(seed)
    each = SPECS_OF_EACH_KIND_IN_A_UNIT
    # One more unit in ten makes up for repeats, and for units with few functions.
    units = pick_units(kernel, chance, count * 11 // (10 * KINDS * each) + 1)
    copies = {unit: copies_in(unit) for unit in units}
    kernel.load_rows(part for found in copies.values() for copy in found
                     if copy.tag == "subprogram" for part in kernel.parts_of(copy.start))
    specs: dict[str, Spec] = {}
    for unit in units:
        pools = [list({copy.name: Spec(copy.name, unit, copy.name, copy.file,
                                       copy.number("decl_line"), 0)
                       for copy in copies[unit] if copy.tag == tag}.values())
                 for tag in ("subprogram", "inlined_subroutine")]
        lines = line_specs(kernel, unit, copies[unit])
        pools += [[pair[0] for pair in lines], [pair[1] for pair in lines]]
        for pool in pools:
            specs |= {spec.text: spec for spec in chance.sample(pool, min(each, len(pool)))}
    return list(specs.values())[:count]
