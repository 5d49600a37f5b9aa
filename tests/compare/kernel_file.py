"""What binutils says of a vmlinux: symbols, lines, instructions, and the sites it refuses."""

import bisect
import re
import struct
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

PAGE_BITS = 12
SECTION = re.compile(r"\] (\S+) +\w+ +([0-9a-f]{16}) ([0-9a-f]+) ([0-9a-f]+)")
INSTRUCTION = re.compile(r"([0-9a-f]{16}):\t(.*)")


@dataclass(frozen=True)
class Symbol:
    address: int
    size: int
    name: str

    @property
    def stem(self) -> str:
        return self.name.split(".")[0]

    @property
    def whole_name(self) -> str:
        """The name of the function that a cold part belongs to."""
        return self.name.removesuffix(".cold")


@dataclass(frozen=True)
class Row:
    address: int
    file: str
    line: int
    view: int
    is_statement: bool


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class KernelFile:
    def __init__(self, path: Path, cache: Path) -> None:
        self.path = path
        notes = output_of("readelf", "-n", path)
        self.cache = cache / re.findall(r"Build ID: (\w+)", notes)[0]
        self.cache.mkdir(parents=True, exist_ok=True)
        self.sections = {
            name: (int(address, 16), int(offset, 16), int(size, 16))
            for name, address, offset, size in SECTION.findall(output_of("readelf", "-SW", path))
        }
        self.named: dict[str, list[Symbol]] = defaultdict(list)
        self.functions: list[Symbol] = []
        for line in self.lines_of("symbols", "nm", "-nS", "--defined-only"):
            address, *size, kind, name = line.split()
            symbol = Symbol(int(address, 16), int(size[0], 16) if size else 0, name)
            self.named[name].append(symbol)
            if size and kind in "tTwW":
                self.functions.append(symbol)
        self.rows: dict[int, list[Row]] = defaultdict(list)
        self.instructions: dict[int, str] = {}

    def lines_of(self, name: str, *command: str) -> Iterator[str]:
        """The output of a tool that is given the file. It is kept, as most take a while."""
        kept = self.cache / name
        if not kept.exists():
            partial = kept.with_suffix(".partial")
            with partial.open("w") as output:
                subprocess.run([*command, self.path], check=True, stdout=output)
            partial.rename(kept)
        with kept.open(errors="replace") as lines:
            yield from lines

    def address_of(self, name: str) -> int:
        return self.named[name][0].address

    def function_at(self, address: int) -> Symbol:
        index = bisect.bisect_right(self.functions, address, key=lambda symbol: symbol.address)
        return self.functions[index - 1]

    def functions_at(self, address: int) -> list[str]:
        """Those that the instruction belongs to, from the innermost inlined one out."""
        return output_of("llvm-symbolizer", "-e", self.path, hex(address)).splitlines()[::2]

    def parts_of(self, address: int) -> list[Symbol]:
        """The function that holds the address, then its cold part if it has one."""
        own = self.function_at(address)
        names = (own.whole_name, own.whole_name + ".cold")
        found = [[own] if name == own.name else self.named.get(name, []) for name in names]
        return [symbol for symbols in found for symbol in symbols]

    def read(self, section: str, offset: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.sections[section][1] + offset)
            return file.read(size)

    @staticmethod
    def pages_of(symbols: Iterable[Symbol]) -> set[str]:
        """The leading hex digits of their addresses, which pick lines of text quickly."""
        return {
            f"{page:x}"
            for symbol in symbols
            for page in range(symbol.address >> PAGE_BITS,
                              ((symbol.address + symbol.size) >> PAGE_BITS) + 1)
        }

    def load_rows(self, symbols: Iterable[Symbol]) -> None:
        pages = self.pages_of(symbols)
        self.rows.clear()
        for line in self.lines_of("lines", "readelf", "-W", "--debug-dump=decodedline"):
            start = line.find(" 0x") + 3
            if line[start:start + 13] not in pages:
                continue
            file, number, address, *rest = line.split()
            if number.isdigit():
                view = int(rest[0]) if rest and rest[0].isdigit() else 0
                row = Row(int(address, 16), Path(file).name, int(number), view, "x" in rest)
                self.rows[row.address].append(row)

    def load_instructions(self, symbols: Iterable[Symbol]) -> None:
        pages = self.pages_of(symbols)
        for line in self.lines_of("code", "objdump", "-d", "-j.text", "--no-show-raw-insn"):
            if line[:13] in pages and (match := INSTRUCTION.match(line)):
                self.instructions[int(match[1], 16)] = match[2]

    def code_of(self, symbol: Symbol) -> list[tuple[int, str]]:
        addresses = range(symbol.address, symbol.address + symbol.size)
        return [(at, self.instructions[at]) for at in addresses if at in self.instructions]

    def table(self, name: str, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The address and fields of each entry between __start_NAME and __stop_NAME."""
        start, stop = self.address_of(f"__start_{name}"), self.address_of(f"__stop_{name}")
        for section, (address, _, size) in self.sections.items():
            if address <= start < address + size:
                data = self.read(section, start - address, stop - start)
                for index, fields in enumerate(struct.iter_unpack(layout, data)):
                    yield start + index * struct.calcsize(layout), fields

    @cached_property
    def label_targets(self) -> dict[int, int]:
        """Where each jump label leads when it is on."""
        return {at + site: at + 4 + target
                for at, (site, target, _) in self.table("__jump_table", "<iiq")}

    @cached_property
    def patched_sites(self) -> set[int]:
        tables = (("__jump_table", "<iiq"), ("static_call_sites", "<ii"))
        return {at + fields[0] for table in tables for at, fields in self.table(*table)}

    @cached_property
    def blacklisted(self) -> set[int]:
        return {fields[0] for _, fields in self.table("kprobe_blacklist", "<Q")}

    def is_between(self, address: int, start: str, end: str) -> bool:
        return self.address_of(start) <= address < self.address_of(end)

    def refusal(self, address: int) -> str | None:
        """Why the kernel would refuse a probe there. The instructions must be loaded."""
        if not self.is_between(address, "_stext", "_etext"):
            return "outside .text"
        # The kernel judges "f.part.0" and "f.cold" by the first symbol named "f" too.
        own = self.function_at(address)
        judged = [own, *self.named.get(own.stem, [])[:own.stem != own.name]]
        if any(symbol.address in self.blacklisted for symbol in judged) or any(
                self.is_between(address, f"__{area}_text_start", f"__{area}_text_end")
                for area in ("noinstr", "entry", "kprobes", "irqentry", "cpuidle")):
            return "blacklisted"
        if not any("<__fentry__>" in text for symbol in judged
                   for _, text in self.code_of(symbol)):
            return "notrace"
        if address in self.patched_sites or self.instructions.get(address, "").startswith("ud2"):
            return "a jump label, static call or BUG"
        return None
