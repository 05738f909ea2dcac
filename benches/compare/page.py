"""The few rows that docs/performance.md shows to someone who is choosing a tool, and their chart."""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from compare.report import Row

PAGE = Path(__file__).parents[2] / "docs/performance.md"
HEADING = "| Work | Ours | Beside | Theirs | Times as fast |\n| --- | --- | --- | --- | --- |\n"
# Of each group, the rows whose work and peer match.
SHOWN = {
    "backends": r"with text .* / hex|ColBERT|sparse|100 hits",
    "documents": r"document with 768|100 hits .* numbers|10 hits .* hex",
    "corpus": r"Parquet to a feed.* / a script|to Parquet",
    "exports": r"CSV to a feed, 40",
    "engines": r"numpy",
    "streams": r"EncodeStream /",
    "codec": r"Encode 768 float cells / Vespa",
}


def write(group: str, rows: list[Row]) -> None:
    """Replaces the table that follows the group's name, in a comment, and draws all tables again."""
    if group not in SHOWN:
        return
    shown = (row for row in rows if re.search(SHOWN[group], f"{row.work} / {row.beside}"))
    cells = ((row.work, row.ours, row.beside, row.theirs, f"{row.gain:.2g}") for row in shown)
    mark, table = f"<!-- {group} -->\n\n", "".join(f"| {' | '.join(own)} |\n" for own in cells)
    old = PAGE.read_text()
    page, count = re.subn(rf"{mark}(\|.*\n)*\n?", lambda _: f"{mark}{HEADING}{table}\n", old)
    assert count == 1 and table, f"{PAGE} needs one {mark}, and rows for it"
    PAGE.write_text(page)
    draw(page)


def draw(page: str) -> None:
    rows = re.findall(r"^\| (.*) \| .*s \| (.*) \| .*s \| ([\d.]+) \|$", page, re.MULTILINE)
    labels, gains = [f"{work} / {peer}" for work, peer, _ in rows], [float(row[2]) for row in rows]
    figure = Figure(figsize=(10, 0.2 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7ab0" if gain >= 1 else "#d1603d" for gain in gains]
    axes.barh(range(len(rows)), [gain - 1 for gain in gains], left=1, color=colours)
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_ylim(len(rows), -1)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Times as fast as the peer")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tensorwire"}):
        figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
