"""What one step produced, and the rules that all of varsnoop's output must keep."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

Object = dict[str, Any]
FATES = ("filtered", "limited", "recorded", "dropped")


class Mismatch(Exception):
    """Output that is not what the case expects."""


def unique_keys(pairs: list[tuple[str, Any]]) -> Object:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise ValueError("a key is repeated")
    return result


def refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


STRICT_JSON = json.JSONDecoder(object_pairs_hook=unique_keys, parse_constant=refuse_constant)


def parse_line(line: str) -> Object:
    try:
        line.encode("utf-8")
        result = STRICT_JSON.decode(line)
    except ValueError as error:
        raise Mismatch(f"bad JSON ({error}): {line[:300]!r}") from None
    if not isinstance(result, dict) or "type" not in result:
        raise Mismatch(f"not an object with a type: {line[:300]!r}")
    return result


def check_sum(row: Object) -> None:
    if row["hits"] != sum(row[fate] for fate in FATES):
        raise Mismatch(f"the summary does not add up: {row}")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @cached_property
    def objects(self) -> list[Object]:
        *lines, rest = self.stdout.split("\n")
        if rest:
            raise Mismatch(f"the output ends in half a line: {rest[:300]!r}")
        return [parse_line(line) for line in lines]

    def events(self, name: str) -> list[Object]:
        return [line for line in self.objects if line["type"] == "event" and line["event"] == name]

    def summary(self) -> dict[str, Object]:
        """The summary's rows by event, from the JSON or from the text on standard error."""
        if self.is_json() and self.objects[-1]["type"] == "summary":
            return {row["event"]: row for row in self.objects[-1]["events"]}
        return {
            name: {
                key: int(value) if value.isdigit() else None
                for key, value in re.findall(r"(\w+)=(\w+)", counts)
            }
            for name, counts in re.findall(
                r"^ +(\S+) +(hits=.*?)(?: \(root\))?$", self.stderr, re.MULTILINE
            )
        }

    def is_json(self) -> bool:
        return self.stdout.startswith('{"type"')

    def check_rules(self) -> None:
        """Every line is JSON, a trace ends in a summary, and that counts what was written."""
        summary = self.summary()
        for row in summary.values():
            check_sum(row)
        if not self.is_json():
            return
        types = Counter(line["type"] for line in self.objects)
        if not types["event"] and not types["summary"]:
            return
        if types["summary"] != 1 or self.objects[-1]["type"] != "summary":
            raise Mismatch("the trace does not end with its one summary")
        if types["count"] or types["hist"] or types["stats"] or types["unmatched"]:
            return
        written = Counter(line["event"] for line in self.objects if line["type"] == "event")
        recorded = Counter({name: row["recorded"] for name, row in summary.items()
                            if "open" not in row or "no_start" in row})
        if types["call"] or types["why"] or types["step"]:
            written = Counter(calls=types["call"] + types["why"] + types["step"])
            recorded = Counter(calls=recorded.total())
        if written != recorded:
            raise Mismatch(f"the summary records {dict(recorded)}; written: {dict(written)}")
