"""Which variables can be recovered at a site, and whether the tools agree on it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernel_file import KernelFile
from site_rules import LONGEST_MOVE, Flow, rows_of_line
from spec_sample import Spec, copies_in
from unit_dump import LAST_VIEW, Entry, expression_at

# What no probe can read: a caller's value, a pointer that was never made, a vector register.
LOST = re.compile(r"parameter_ref|implicit_pointer|XMM|decoding error|tls|uninit")
STATIC = re.compile(r"DW_OP_addr \w+")  # $vars leaves these out
REGISTER = r"(?:R(\d+)|R([A-Z]{2}))"


@dataclass(frozen=True)
class Variable:
    name: str
    expression: str  # at the site's statement
    last_expression: str  # after all the statements at its address, which is what perf reads
    is_recoverable: bool
    is_repeated: bool  # another variable at that address has its name
    is_ahead: bool


def variables_of(block: Entry, address: int) -> Iterator[Entry]:
    """Outer ones first."""
    yield from (child for child in block.children if child.tag in ("formal_parameter", "variable"))
    for child in block.children:
        if child.tag == "lexical_block" and child.holds(address):
            yield from variables_of(child, address)


def is_ahead(spec: Spec, variable: Entry) -> bool:
    """Whether it has one location for all its life, which starts below the spec's line."""
    location = variable.find("location")
    return (variable.tag == "variable" and 0 < spec.line < variable.number("decl_line")
            and (not location or location.startswith("DW_OP")))


def is_recoverable(spec: Spec, variable: Entry, expression: str, is_entry: bool) -> bool:
    if not expression or LOST.search(expression) or is_ahead(spec, variable):
        return False
    # A slot that is named for the whole function holds nothing until the variable is declared.
    if variable.find("location").startswith(("DW_OP_fbreg", "DW_OP_breg")):
        return not is_entry and variable.number("decl_line") < spec.line
    return True


def variables_at(kernel: KernelFile, spec: Spec, address: int) -> list[Variable]:
    """Empty unless just one copy of the function in the spec's unit is at the address."""
    if not spec.unit.holds(address):
        return []
    around = [copy for copy in copies_in(spec.unit) if copy.start == address or copy.holds(address)]
    copies = [copy for copy in around
              if copy.name == spec.function and (spec.line or copy.start == address)]
    if len(copies) != 1:
        return []
    marks = [row.view for row in rows_of_line(kernel, address, spec.file, spec.line)
             if row.is_statement]
    view = min(marks, default=LAST_VIEW) if spec.line else copies[0].number("GNU_entry_view")
    names = [variable.name for copy in around for variable in variables_of(copy, address)]
    found = {}
    for variable in variables_of(copies[0], address):
        if STATIC.fullmatch(variable.find("location")):
            continue
        expression = expression_at(kernel, variable, address, view)
        found[variable.name] = Variable(
            variable.name, expression, expression_at(kernel, variable, address, LAST_VIEW),
            is_recoverable(spec, variable, expression, address == copies[0].start),
            names.count(variable.name) > 1, is_ahead(spec, variable))
    return [variable for variable in found.values() if variable.name]


def plain_form(expression: str) -> str | None:
    """How varsnoop must write the commonest expressions: a register, with an offset or at entry."""
    def name(match: re.Match[str]) -> str:
        return f"%r{match[1]}" if match[1] else f"%{match[2].lower()}"

    if match := re.fullmatch(rf"DW_OP_reg\d+ {REGISTER}", expression):
        return name(match)
    if match := re.fullmatch(rf"DW_OP_breg\d+ {REGISTER}([+-]\d+), DW_OP_stack_value", expression):
        return name(match) + (match[3] if int(match[3]) else "")
    if match := re.fullmatch(rf"DW_OP_entry_value\(DW_OP_reg\d+ {REGISTER}\), DW_OP_stack_value",
                             expression):
        return f"entry({name(match)})"
    return None


def mentions(location: str, form: str) -> bool:
    """varsnoop's text may add a cast, a bit range or "text at" to the place itself."""
    return re.search(rf"(?<![\w(]){re.escape(form)}(?![\w+-])|\({re.escape(form)}\)$",
                     location) is not None


def is_same_place(ours: str, perfs: str) -> bool:
    ours = re.sub(r"\$stack(\d+)", lambda word: f"+{8 * int(word[1])}(%sp)", ours)
    if memory := re.fullmatch(r"([+-]\d+)\((%\w+)\)", perfs):
        return perfs in ours or ours.endswith(f"at {memory[2]}{memory[1]}".removesuffix("+0"))
    return mentions(ours, perfs)


def awaits_store(kernel: KernelFile, spec: Spec, address: int, perfs: str) -> bool:
    """Whether one of the next instructions is an earlier line's, and stores to perf's slot."""
    slot = re.fullmatch(r"\+(\d+)\(%sp\)", perfs)
    return slot is not None and any(
        kernel.instructions[at].endswith(f",{int(slot[1]):#x}(%rsp)")
        and any(row.line < spec.line for row in kernel.rows.get(at, []))
        for at in [address, *Flow(kernel, address).straight_from(address, LONGEST_MOVE)])


def explain_location(variable: Variable, ours: str | None, perfs: str) -> str | None:
    if ours is not None and is_same_place(ours, perfs):
        return "the same"
    if ours is None and variable.is_ahead:
        return "perf reads a variable that is declared further down"
    if variable.expression != variable.last_expression:
        return "perf reads the variable after later statements at that address"
    if re.fullmatch(r"DW_OP_(lit\d+|const\w+ \S+), DW_OP_stack_value", variable.expression):
        return "a constant, which the tools write differently" if ours else None
    if ", " in variable.expression:
        return "perf reads only the first operation"
    if variable.expression.startswith("DW_OP_addr") and perfs.startswith("@") and ours:
        return "an address, which the tools write differently"
    if ours is None and not variable.is_recoverable and variable.expression:
        return "perf reads a stack slot that is not filled yet"
    if variable.is_repeated:
        return "perf takes another variable of that name"
    return None
