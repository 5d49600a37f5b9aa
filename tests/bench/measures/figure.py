"""One measured figure beside its peer's, and the tables that show figures."""

from dataclasses import dataclass


class Unsound(Exception):
    """A run did not do the work that was to be measured."""


@dataclass(frozen=True)
class Figure:
    """`limit` bounds the ratio to the peer or, where there is no peer, the figure itself."""

    measure: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float = 0
    limit: float | None = None
    is_headline: bool = False

    @property
    def judged(self) -> float:
        return self.ours / self.theirs if self.peer else self.ours

    @property
    def is_missed(self) -> bool:
        return self.limit is not None and self.judged > self.limit


HEADINGS = ["Measure", "Kernel", "Unit", "varsnoop", "Peer", "Its figure", "Ratio"]
VERDICT_HEADINGS = ["Target", "Met"]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cells(kernel: str, figure: Figure) -> list[str]:
    peer = [figure.peer, number(figure.theirs), f"{figure.judged:.3f}"] if figure.peer else [""] * 3
    verdict = ["", ""]
    if figure.limit is not None:
        verdict = [f"<= {number(figure.limit)}", "NO" if figure.is_missed else "yes"]
    return [figure.measure, kernel, figure.unit, number(figure.ours), *peer, *verdict]


def as_text(rows: list[list[str]]) -> str:
    rows = [HEADINGS + VERDICT_HEADINGS, *rows]
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_markdown(rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(row[:len(HEADINGS)]) + " |" for row in [HEADINGS, *rows]]
    lines.insert(1, "|---|---|---|--:|---|--:|--:|")
    return "\n".join(lines)
