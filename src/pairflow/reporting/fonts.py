"""A small copy of the figures' font, which halves the time that a report takes to draw.

Each PDF embeds the glyphs that it uses, and matplotlib parses the whole font again to find them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from fontTools import subset
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

COMMON_CHARACTERS = "".join(map(chr, range(32, 127))) + "β±−…"


@contextmanager
def small_font() -> Iterator[None]:
    """Any other character falls back to the whole font, so the figures look the same."""
    whole, known = findfont(FontProperties()), fontManager.ttflist
    name = get_font(whole).family_name
    faces = [face for face in known if face.name == name]
    with TemporaryDirectory() as folder:
        _save_subset(whole, small := str(Path(folder, "font.ttf")))
        # A family of its own, under a name that no earlier lookup can have cached.
        family = Path(folder).name
        fontManager.ttflist = known + [
            replace(
                face, name=family, fname=small if Path(whole) == Path(face.fname) else face.fname
            )
            for face in faces
        ]
        families = [family, *matplotlib.rcParams["font.family"]]
        try:
            with matplotlib.rc_context({"font.family": families}):
                yield
        finally:
            fontManager.ttflist = known


def _save_subset(whole: str, small: str) -> None:
    options = subset.Options(glyph_names=True, layout_features=["*"], font_number=0)
    options.drop_tables += ["FFTM", "MATH"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=COMMON_CHARACTERS)
    with subset.load_font(whole, options) as font:
        subsetter.subset(font)
        font.save(small)
