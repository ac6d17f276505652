"""The style that all figures share, and how they are saved and embedded in a page."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from pairflow.reporting.fonts import add_fallback_fonts

# The colour-blind palette, without its pale colours.
COLOURS = [sns.color_palette("colorblind").as_hex()[place] for place in (0, 1, 3, 2, 4, 7, 9, 5)]
STYLE: dict[Any, Any] = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("notebook", font_scale=0.85),
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "pdf.fonttype": 42,
    "grid.color": "0.9",
}
DOTS_PER_INCH, PIXELS_PER_INCH = 150, 92  # of the image, and of its size on a page
LEAST_DOTS_WIDE = 1000


@dataclass(frozen=True)
class Drawing:
    name: str
    section: str
    caption: str
    figure: Figure

    def png(self) -> bytes:
        add_fallback_fonts(self.figure)
        # A small figure fills a phone's screen, so it needs more dots to look sharp.
        dots = max(DOTS_PER_INCH, round(LEAST_DOTS_WIDE / self.figure.get_figwidth()))
        self.figure.savefig(buffer := io.BytesIO(), format="png", dpi=dots)
        return buffer.getvalue()


def embedded(drawing: Drawing, png: Callable[[Drawing], bytes] = Drawing.png) -> dict[str, Any]:
    """What a template needs to show the drawing. Call it within `styled`."""
    width = round(PIXELS_PER_INCH * drawing.figure.get_figwidth())
    return {"caption": drawing.caption, "png": png(drawing), "width": width}


def by_section(
    drawings: Iterable[Drawing], png: Callable[[Drawing], bytes] = Drawing.png
) -> dict[str, list[dict[str, Any]]]:
    """The `embedded` drawings of each section."""
    sections: dict[str, list[dict[str, Any]]] = {}
    for drawing in drawings:
        sections.setdefault(drawing.section, []).append(embedded(drawing, png))
    return sections


def save_drawings(drawings: list[Drawing], folder: Path, processes: int, caveat: str = "") -> None:
    """Write each as PNG and PDF. Matplotlib holds the GIL, so the work is shared among forks.

    Any `caveat` goes into the figures, so that it stays with them when they are copied elsewhere.
    """
    save = partial(_save, folder=folder, stamp=caveat and f"[{caveat}]")
    own, *shares = (drawings[first::processes] for first in range(processes))
    forks = [get_context("fork").Process(target=save, args=(share,)) for share in shares]
    for fork in forks:
        fork.start()
    try:
        save(own)
    finally:
        for fork in forks:
            fork.join()
    for fork, share in zip(forks, shares, strict=True):
        if fork.exitcode:  # repeat its work in this process, so that its error is raised
            save(share)


def _save(drawings: list[Drawing], folder: Path, stamp: str) -> None:
    for drawing in drawings:
        figure = drawing.figure
        title = figure.suptitle(f"{figure.get_suptitle()}\n{stamp}".strip())
        (folder / f"{drawing.name}.png").write_bytes(drawing.png())
        figure.set_layout_engine("none")  # the PDF keeps the PNG's layout
        # A paper has a caption in place of a title, so crop the title from the PDF.
        width, height = figure.get_size_inches()
        lines = len(title.get_text().splitlines()) - bool(stamp)
        cut = lines * 1.2 * float(title.get_fontsize()) / 72
        title.set(text=stamp, y=title.get_position()[1] - cut / height)
        if len(figure.axes) == 1:
            figure.axes[0].set_title("")
        page = Bbox.from_bounds(0, 0, width, height - cut)
        # Journals ask for TrueType (type 42), but a fallback font may not be one.
        with matplotlib.rc_context({"pdf.fonttype": 3} if add_fallback_fonts(figure) else {}):
            pdf = folder / f"{drawing.name}.pdf"
            figure.savefig(pdf, bbox_inches=page, metadata={"CreationDate": None})
        figure.clear()  # free its memory


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # If no installed font has a character, the page's tables still show the name.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def short(name: object, most: int = 28) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 + 1 :]}"


def panels(
    count: int, width: float = 3.6, height: float = 3, most: int = 3, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(count, most)
    rows = -(-count // columns)
    figure = Figure(figsize=(2.2 + width * columns, 1.3 + height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def name_rows(axis: Axes, names: Any) -> None:
    """Label the y axis with `names`, the first at the top."""
    axis.set_yticks(range(len(names)), [short(name) for name in names])
    axis.set_ylim(len(names) - 0.4, -0.6)


def dots(axis: Axes, value: pd.Series, low: pd.Series, high: pd.Series, colour: Any) -> None:
    places = np.arange(len(value))
    axis.hlines(places, low, high, colors=colour)
    axis.scatter(value, places, c=colour, s=24, zorder=3)
