"""A measured row, with its target."""

from dataclasses import dataclass, replace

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
    # How many times as fast we are, for a row of times.
    gain: float | None = None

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
    gain = theirs / ours
    return Row(work, duration(ours), beside, duration(theirs), gain, at_least=target, gain=gain)


def share(work: str, ours: float, beside: str, theirs: float, target: float | None) -> Row:
    """Our seconds as a share of theirs."""
    row = faster(work, ours, beside, theirs, None)
    return replace(row, ratio=ours / theirs, at_most=target)
