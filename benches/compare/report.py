"""The table and the chart."""

import re
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

PAGE = Path(__file__).parents[2] / "docs/performance.md"
# We do all that this does and more, so if we beat it, it is no limit.
LIMITS = ("a raw TCP echo",)
HEADING = """| Work | Ours | Beside | Theirs | Ratio | Target |
| --- | --- | --- | --- | --- | --- |"""


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str
    theirs: str
    ratio: float
    at_least: float | None = None
    at_most: float | None = None

    def margin(self) -> float | None:
        """The ratio as a multiple of its target, so that 1 or more meets it."""
        if self.at_least is not None:
            return self.ratio / self.at_least
        return None if self.at_most is None else self.at_most / self.ratio

    def markdown(self) -> str:
        margin = self.margin()
        target = f"≥ {self.at_least:.3g}" if self.at_least else ""
        target = f"≤ {self.at_most:.3g}" if self.at_most else target
        target += " **missed**" if margin is not None and margin < 1 else ""
        target += " **no limit here**" if self.beside in LIMITS and self.ratio > 1 else ""
        cells = self.work, self.ours, self.beside, self.theirs, f"{self.ratio:.3g}", target
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    units = (1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")
    size, unit = next((size, unit) for size, unit in units if seconds >= size * 0.9995)
    return f"{seconds / size:.3g} {unit}"


def faster(work: str, ours: float, beside: str, theirs: float, target: float | None) -> Row:
    """How many times faster we are, from the seconds that each takes."""
    return Row(work, duration(ours), beside, duration(theirs), theirs / ours, at_least=target)


def share(work: str, ours: float, beside: str, theirs: float, target: float | None) -> Row:
    """Our seconds as a share of theirs."""
    return Row(work, duration(ours), beside, duration(theirs), ours / theirs, at_most=target)


def write_table(group: str, rows: list[Row]) -> None:
    """Replaces the table that follows the group's name, in a comment."""
    mark = f"<!-- {group} -->\n\n"
    table = "".join(f"{line}\n" for line in (HEADING, *map(Row.markdown, rows)))
    page, count = re.subn(rf"{mark}(\|.*\n)*\n?", lambda _: f"{mark}{table}\n", PAGE.read_text())
    assert count == 1, f"{PAGE} needs one {mark}"
    PAGE.write_text(page)


def draw(rows: list[Row], path: Path) -> None:
    bars = [(f"{r.work} / {r.beside}", margin) for r in rows if (margin := r.margin())]
    figure = Figure(figsize=(10, 0.17 * len(bars) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7ab0" if margin >= 1 else "#d1603d" for _, margin in bars]
    axes.barh(range(len(bars)), [margin - 1 for _, margin in bars], left=1, color=colours)
    axes.set_yticks(range(len(bars)), [label for label, _ in bars], fontsize=7)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_ylim(len(bars), -1)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Result as a multiple of its target (1 meets it)")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tensorwire"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
