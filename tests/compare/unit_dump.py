"""The entries of one compilation unit, as llvm-dwarfdump prints them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kernel_file import KernelFile

ENTRY = re.compile(r"0x([0-9a-f]+):( +)(DW_TAG_\w+|NULL)")
ATTRIBUTE = re.compile(r" +DW_AT_(\w+)\t\((.*)")
RANGE = re.compile(r"\[0x([0-9a-f]+), 0x([0-9a-f]+)\)(?:: (.*))?")
LAST_VIEW = 1 << 32


@dataclass(eq=False)
class Entry:
    tag: str
    parent: "Entry | None"
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)
    origin: "Entry | None" = None

    def find(self, name: str) -> str:
        """An attribute's text, from the abstract entry if need be; empty if there is none."""
        text = self.attributes.get(name, "").rstrip().removesuffix(")")
        return text or (self.origin.find(name) if self.origin else "")

    def number(self, name: str) -> int:
        return int((self.find(name) or "0").split()[0].rstrip(":"), 0)

    @cached_property
    def name(self) -> str:
        return self.find("name").strip('"')

    @cached_property
    def file(self) -> str:
        return Path(self.find("decl_file").strip('"')).name

    @cached_property
    def ranges(self) -> list[tuple[int, int]]:
        if "high_pc" in self.attributes:
            return [(self.number("low_pc"), self.number("high_pc"))]
        found = RANGE.findall(self.attributes.get("ranges", ""))
        return [(int(start, 16), int(end, 16)) for start, end, _ in found]

    @cached_property
    def start(self) -> int:
        return self.number("entry_pc") or (self.ranges[0][0] if self.ranges else 0)

    def holds(self, address: int) -> bool:
        return any(start <= address < end for start, end in self.ranges)

    def walk(self) -> Iterator["Entry"]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_unit(kernel: KernelFile, offset: int) -> Entry:
    """`offset` is that of the unit's root."""
    by_offset: dict[int, Entry] = {}
    path: list[Entry] = []
    name = ""
    for line in kernel.lines_of(f"unit-{offset:x}", "llvm-dwarfdump", f"--debug-info={offset}",
                                "--show-children"):
        if entry := ENTRY.match(line):
            del path[len(entry[2]) // 2:]
            path.append(Entry(entry[3].removeprefix("DW_TAG_"), path[-1] if path else None))
            by_offset[int(entry[1], 16)] = path[-1]
            if len(path) > 1:
                path[-2].children.append(path[-1])
        elif attribute := ATTRIBUTE.match(line):
            name = attribute[1]
            path[-1].attributes[name] = attribute[2]
        elif path and line.strip():
            path[-1].attributes[name] += "\n" + line.strip()
    for found in by_offset.values():
        if "abstract_origin" in found.attributes:
            found.origin = by_offset[found.number("abstract_origin")]
    return by_offset[offset]


def read_views(kernel: KernelFile, variable: Entry, count: int) -> list[int]:
    """llvm-dwarfdump does not print views: they are two LEB128 numbers for each list entry."""
    if "GNU_locviews" not in variable.attributes:
        return [0] * (2 * count)
    views, value, shift = [], 0, 0
    for byte in kernel.read(".debug_loclists", variable.number("GNU_locviews"), 8 * count):
        value, shift = value | (byte & 0x7f) << shift, shift + 7
        if byte < 0x80:
            views.append(value)
            value = shift = 0
    return views


def expression_at(kernel: KernelFile, variable: Entry, address: int, view: int) -> str:
    """The variable's location expression; empty if it has none there."""
    text = variable.find("location")
    if not text:
        constant = variable.find("const_value")
        return f"DW_OP_constu {constant}, DW_OP_stack_value" if constant else ""
    if text.startswith("DW_OP"):
        return text
    entries = RANGE.findall(text)
    views = read_views(kernel, variable, len(entries))
    for index, (start, end, expression) in enumerate(entries):
        if (int(start, 16), views[2 * index]) <= (address, view) < (int(end, 16),
                                                                    views[2 * index + 1]):
            return str(expression)
    return ""
