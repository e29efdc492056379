"""The one look of all figures, and figures with captions as they travel to the report."""

import io
import json
import warnings
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from omicast.arrays import Array

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#B5A900")
GREY = "#8A9099"
MARKERS = "o^sDv"
CAPTIONS = "captions.json"
MAX_LEGEND = 12
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.axisbelow": True,
    "grid.color": "#E6E8EB",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "omicast",
    "text.parse_math": False,  # A dollar sign in a user's label is a dollar sign.
}


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    caption: str
    svg: str = ""
    table: Sequence[Sequence[str]] = ()
    """A header and a few rows, in place of a picture or below it."""
    verdict: tuple[str, str] | None = None
    """An outcome's name, and a finding to add to its verdict."""
    names_samples: bool = False
    """Whether it shows ids, so that `hide_ids` has to leave it out."""


def use_figure_style() -> AbstractContextManager[None]:
    """Applies `STYLE` within a `with` block. Draw inside the block: each artist reads it when it is created."""
    return matplotlib.rc_context(STYLE)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def short(label: str, width: int = 28) -> str:
    """A label that fits beside an axis, without the control characters that SVG cannot hold."""
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    return label if len(label) <= width else f"{label[: width // 2]}…{label[1 - width // 2 :]}"


def panels(columns: int = 1, rows: int = 1, *, width: float = 4.4, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def grid(count: int, *, least_width: float, row_height: float) -> tuple[Figure, list[Axes]]:
    """`count` panels in rows of up to three."""
    columns = min(count, 3)
    rows = -(-count // columns)
    figure, all_axes = panels(columns, rows, width=max(3.2 * columns, least_width), height=row_height * rows)
    for axes in all_axes[count:]:
        axes.set_axis_off()
    return figure, all_axes[:count]


def legend(place: Any, entries: Iterable[tuple[str, dict[str, Any]]], **options: Any) -> None:
    """From labels with line styles, since Matplotlib's own search skips labels that start with an underscore."""
    shown = list(entries)[:MAX_LEGEND]
    place.legend([Line2D([], [], **style) for _, style in shown], [label for label, _ in shown], **options)


def scatter_groups(axes: Axes, points: Array, codes: Array, names: Sequence[str]) -> list[tuple[str, dict[str, Any]]]:
    """Points coloured by group, grey where the code is -1. Returns the legend's entries."""
    entries = []
    for code in np.unique(codes):
        style: dict[str, Any] = {
            "color": colour(code) if code >= 0 else GREY,
            "linestyle": "",
            "markeredgewidth": 0,
        }
        style["marker"] = MARKERS[max(code, 0) // len(COLOURS) % len(MARKERS)]
        axes.plot(*points[codes == code].T, markersize=3.8, alpha=0.75, rasterized=len(points) > 1500, **style)
        entries.append((short(names[code], 20) if code >= 0 else "unknown", style))
    return entries


def exhibit(figure: Figure, name: str, title: str, caption: str) -> Exhibit:
    text = io.StringIO()
    # A caller may have drawn outside `use_figure_style`, where a label with two dollar signs is parsed as math.
    for label in figure.findobj(Text):
        label.set_parse_math(False)
    with use_figure_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, in its own fonts.
        figure.savefig(text, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return Exhibit(name, title, caption, text.getvalue())


def save_exhibits(exhibits: Sequence[Exhibit], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    captions = []
    for number, one in enumerate(exhibits, 1):
        file = f"{number}_{one.name}.svg" if one.svg else ""
        captions.append(vars(one) | {"svg": file})
        if file:
            (folder / file).write_text(one.svg, encoding="utf-8")
    (folder / CAPTIONS).write_text(json.dumps(captions, indent=1, ensure_ascii=False), encoding="utf-8")


def load_exhibits(folder: Path) -> list[Exhibit]:
    return [
        Exhibit(**one | {"svg": one["svg"] and (folder / one["svg"]).read_text(encoding="utf-8")})
        for one in json.loads((folder / CAPTIONS).read_text(encoding="utf-8"))
    ]
