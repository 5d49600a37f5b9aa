"""The rules that may explain a site which only one of the tools gives. Each checks its claim."""

import re
from collections import defaultdict

from kernel_file import KernelFile, Row
from spec_sample import Spec, copies_in

JUMP = re.compile(r"(?:\w+ )?(j\w+) +([0-9a-f]{16}) <")
ENDS_FLOW = re.compile(r"(?:\w+ )?(?:jmp|ret|int3|ud2)")
PADDING = re.compile(r"(?:\w+ )*(?:nop|xchg +%ax,%ax)")
LONGEST_MOVE = 8  # instructions from a refused one to the one that stands in for it


class Flow:
    """The ways between the instructions of one function, from objdump's text."""

    def __init__(self, kernel: KernelFile, address: int) -> None:
        self.before: dict[int, list[int]] = defaultdict(list)
        self.only_next: dict[int, int] = {}
        # A jump label goes either way, whether the file has a no-op or a jump there.
        self.ways_from_label: dict[int, tuple[int, int]] = {}
        parts = [kernel.code_of(part) for part in kernel.parts_of(address)]
        for at, text in (instruction for code in parts for instruction in code):
            if jump := JUMP.match(text):
                self.before[int(jump[2], 16)].append(at)
                if jump[1] == "jmp":
                    self.only_next[at] = int(jump[2], 16)
        for code in parts:
            for (at, text), (after, _) in zip(code, code[1:]):
                if at in kernel.label_targets:
                    self.ways_from_label[at] = (after, kernel.label_targets[at])
                if not ENDS_FLOW.match(text) and (self.before[at] or not PADDING.match(text)):
                    self.before[after].append(at)
                    if not JUMP.match(text):
                        self.only_next[at] = after

    def always_passes(self, sites: set[int], address: int) -> bool:
        """Whether every way to the address goes through one of the sites."""
        pending, seen = [address], {address}
        while pending:
            sources = self.before[pending.pop()]
            if not sources:
                return False
            pending += [at for at in sources if at not in seen and at not in sites]
            seen.update(sources)
        return True

    def straight_from(self, address: int, limit: int) -> list[int]:
        reached: list[int] = []
        while address in self.only_next and len(reached) < limit:
            reached.append(address := self.only_next[address])
        return reached


def rows_of_line(kernel: KernelFile, address: int, file: str, line: int) -> list[Row]:
    return [row for row in kernel.rows.get(address, []) if (row.file, row.line) == (file, line)]


def explain_perf_site(kernel: KernelFile, spec: Spec, address: int, ours: set[int]) -> str | None:
    if refusal := kernel.refusal(address):
        return f"the kernel refuses it: {refusal}"
    if address not in kernel.instructions:
        return "the kernel refuses it: inside an instruction"
    flow, holder = Flow(kernel, address), kernel.function_at(address)
    if not spec.line and holder.name.startswith(f"{spec.function}.part.") and (
            address == holder.address):
        return "it enters a .part body, so the call was seen before"
    if spec.line and any(
            copy.name != spec.function and copy.number("decl_line") == spec.line
            and copy.name in (holder.stem, *kernel.functions_at(address))
            for copy in copies_in(spec.unit)):
        return "the line defines the next function"
    if flow.always_passes(ours, address):
        return ("every way to it passes our site for that run of the line" if spec.line
                else "every way to it passes our site for that call")
    if ours.intersection(flow.straight_from(address, 4 * LONGEST_MOVE)):
        return ("it always leads on to our site for that run of the line" if spec.line
                else "it always leads on to our site for that call")
    return None


def explain_our_site(kernel: KernelFile, spec: Spec, address: int) -> str | None:
    line = spec.line or spec.first_line
    if any(row.is_statement for row in rows_of_line(kernel, address, spec.file, line)):
        return ("perf misses a statement of the line" if spec.line
                else "perf misses an entry that the line table marks")
    holder = kernel.function_at(address)
    if not spec.line and holder.address == address and holder.stem == spec.function:
        return "perf misses a symbol of the function"
    if holder.address == address and any(
            copy.name == holder.stem and copy.number("decl_line") == spec.line
            for copy in copies_in(spec.unit)):
        return "the line defines the function"
    if spec.text.startswith(f"{spec.function}:") and not spec.unit.holds(address) and any(
            row.is_statement and row.file != spec.file for row in kernel.rows.get(address, [])):
        return "it is a statement in another file, where perf does not look for that name"
    flow = Flow(kernel, address)
    if any(kernel.refusal(at) and rows_of_line(kernel, at, spec.file, line)
           and (address in flow.straight_from(at, LONGEST_MOVE) or address in flow.before[at]
                or address in flow.ways_from_label.get(at, ()))
           for part in kernel.parts_of(address)
           for at in range(part.address, part.address + part.size) if at in kernel.rows):
        return "it stands in for an instruction that the kernel refuses"
    after = flow.only_next.get(address, 0)
    if len(flow.before[after]) > 1 and rows_of_line(kernel, after, spec.file, line):
        return "it comes just before the mark, where other paths join"
    if spec.line and rows_of_line(kernel, address, spec.file, line):
        return "the line has code there, but gcc left out its mark"
    if any(copy.start == address and (copy.number("call_line") == spec.line if spec.line
                                      else copy.name == spec.function)
           for copy in copies_in(spec.unit) if copy.tag == "inlined_subroutine"):
        return "perf misses an inlined call that starts there"
    if not spec.line and spec.function in kernel.functions_at(address) and any(
            spec.function not in kernel.functions_at(at) for at in flow.before[address]):
        return "other code leads into the inlined copy there, with no mark"
    return None
