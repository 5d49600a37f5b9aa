"""The expectations that a step can state. Each raises Mismatch when it does not hold."""

import json
import re
from typing import Any, Callable

from .outcome import Mismatch, Object, Outcome

Bindings = dict[str, Any]
ABSENT = "<absent>"


def fits(pattern: Any, value: Any, bindings: Bindings) -> bool:
    """Whether a JSON value is the pattern's, where "~REGEX" and "?NAME" stand for more."""
    if isinstance(pattern, str) and pattern.startswith("~"):
        text = value if isinstance(value, str) else json.dumps(value)
        return value is not ABSENT and re.fullmatch(pattern[1:], text, re.DOTALL) is not None
    if isinstance(pattern, str) and re.fullmatch(r"\?\w+", pattern):
        known = value is not ABSENT and value is not None
        return known and bool(bindings.setdefault(pattern, value) == value)
    if type(pattern) is not type(value):
        return False
    if isinstance(pattern, dict):
        return list(pattern) == list(value) and has(pattern, value, bindings)
    if isinstance(pattern, list):
        return len(pattern) == len(value) and all(
            fits(wanted, item, bindings) for wanted, item in zip(pattern, value)
        )
    return bool(pattern == value)


def lookup(value: Any, path: str) -> Any:
    if isinstance(value, dict) and path in value:
        return value[path]
    key, _, rest = path.partition(".")
    return lookup(value[key], rest) if isinstance(value, dict) and key in value else ABSENT


def has(pattern: Object, value: Object, bindings: Bindings) -> bool:
    """Whether an object has the pattern's keys, if not only those. A key may be "a.b.c"."""
    trial = dict(bindings)
    if not all(fits(wanted, lookup(value, key), trial) for key, wanted in pattern.items()):
        return False
    bindings.update(trial)
    return True


def parse_pattern(text: str) -> Object:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError) as error:
        raise Mismatch(f"the pattern is not a JSON object ({error}): {text}") from None


def event_pattern(text: str, whole: bool) -> Object:
    """A pattern of values and "@key"s, as one for the event's line."""
    pattern = parse_pattern(text)
    values = {key: value for key, value in pattern.items() if not key.startswith("@")}
    fields = {key[1:]: value for key, value in pattern.items() if key.startswith("@")}
    if whole:
        return {"args": values, "flags": ABSENT, "errno": ABSENT} | fields
    return {f"args.{key}": value for key, value in values.items()} | fields


def split_count(text: str) -> tuple[str, str]:
    """Takes a leading N or N+ from the text; without one, 1+."""
    found = re.match(r"(\d+\+?)(?:\s|$)", text)
    return (found[1], text[found.end():]) if found else ("1+", text)


def require_count(wanted: str, found: int) -> None:
    least = int(wanted.rstrip("+"))
    require(found >= least if wanted.endswith("+") else found == least, f"found {found}")


def require(holds: bool, otherwise: str = "it is not so") -> None:
    if not holds:
        raise Mismatch(otherwise)


def expect_status(outcome: Outcome, text: str, _: Bindings) -> None:
    require(str(outcome.status) == text, f"the status is {outcome.status}")


def expect_json(outcome: Outcome, text: str, bindings: Bindings) -> None:
    count, text = split_count(text)
    pattern = parse_pattern(text)
    require_count(count, sum(has(pattern, line, bindings) for line in outcome.objects))


def expect_event(outcome: Outcome, text: str, bindings: Bindings) -> None:
    name, *rest = text.split(None, 1)
    count, text = split_count("".join(rest))
    pattern = event_pattern(text or "{}", whole=False)
    require_count(count, sum(has(pattern, event, bindings) for event in outcome.events(name)))


def expect_events(outcome: Outcome, text: str, bindings: Bindings) -> None:
    name, *rest = text.split(None, 1)
    patterns = "".join(rest).split("\n") if rest else []
    events = outcome.events(name)
    require(name in outcome.summary(), f"the summary has no event {name}")
    for number, (pattern, event) in enumerate(zip(patterns, events), 1):
        if not has(event_pattern(pattern, whole=True), event, bindings):
            raise Mismatch(f"event {number} is {json.dumps(event)}")
    require(len(events) == len(patterns), f"found {len(events)} events, not {len(patterns)}")


def expect_summary(outcome: Outcome, text: str, bindings: Bindings) -> None:
    name, pattern = text.split(None, 1)
    row = outcome.summary().get(name)
    require(row is not None and has(parse_pattern(pattern), row, bindings), f"its row is {row}")


def expect_expression(outcome: Outcome, text: str, _: Bindings) -> None:
    require(bool(eval(f"({text})", {"out": outcome, "re": re, "json": json})))


def text_is(output: str, text: str) -> None:
    require(output == (text and text + "\n"))


def text_has(output: str, text: str) -> None:
    require(bool(text) and text in output)


def text_lacks(output: str, text: str) -> None:
    require(text not in output)


def text_matches(output: str, text: str) -> None:
    require(bool(text) and re.search(text, output, re.MULTILINE) is not None)


def text_lines(output: str, text: str) -> None:
    count, pattern = split_count(text)
    lines = output.removesuffix("\n").split("\n") if output else []
    require_count(count, sum(re.search(pattern, line) is not None for line in lines))


Check = Callable[[Outcome, str, Bindings], None]


def on_stream(stream: str, check: Callable[[str, str], None]) -> Check:
    return lambda outcome, text, _: check(getattr(outcome, stream), text)


TEXT_CHECKS = {
    "is": text_is,
    "has": text_has,
    "lacks": text_lacks,
    "matches": text_matches,
    "lines": text_lines,
}
EXPECTATIONS: dict[str, Check] = {
    "status": expect_status,
    "json": expect_json,
    "event": expect_event,
    "events": expect_events,
    "summary": expect_summary,
    "check": expect_expression,
    "partial": lambda outcome, _text, _: require(bool(outcome.objects), "there is no line"),
    **{
        f"{stream} {verb}": on_stream(stream, check)
        for stream in ("stdout", "stderr")
        for verb, check in TEXT_CHECKS.items()
    },
}
