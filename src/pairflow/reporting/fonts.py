"""The figures' fonts: fallbacks for other scripts, and a small copy of the main font."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

COMMON_CHARACTERS = "".join(map(chr, range(32, 127))) + "β±−…"


def add_fallback_fonts(figure: Figure) -> bool:
    """Name installed fonts for any characters that the main font lacks, and say if there are any.

    Matplotlib falls back only to the fonts that a text names, and each one slows it down.
    """
    # The last family is the whole font, also within `small_font`.
    main = get_font(findfont(FontProperties(family=matplotlib.rcParams["font.family"][-1:])))
    needs_any = False
    for text in figure.findobj(Text):
        codes = map(ord, sorted(set(text.get_text()) - {"\n"}))
        if more := [_family_with(code) for code in codes if not main.get_char_index(code)]:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, more)])))
            needs_any = True
    return needs_any


@cache
def _family_with(code: int) -> str | None:
    """An installed family that has the character. Plain sans-serif ones are tried first."""
    faces = [face for face in fontManager.ttflist if "Last Resort" not in face.name]  # only boxes
    faces.sort(key=lambda face: ("Sans" not in face.name, "Mono" in face.name, face.name))
    for face in faces:
        if face.style == "normal" and face.weight in (400, "normal"):
            with suppress(OSError, RuntimeError):  # matplotlib's list may hold a removed font
                if FT2Font(face.fname).get_char_index(code):
                    return face.name
    return None


@contextmanager
def small_font() -> Iterator[None]:
    """Draw with a copy of the main font that has only the common characters.

    That halves the time to draw a report, since matplotlib parses the font again for each PDF.
    Other characters fall back to the whole font, so the figures look the same.
    """
    whole, known = findfont(FontProperties()), fontManager.ttflist
    name = get_font(whole).family_name
    faces = [face for face in known if face.name == name]
    with TemporaryDirectory() as folder:
        _save_subset(whole, small := str(Path(folder, "font.ttf")))
        # Give the copy a new family name, which no earlier lookup can have cached.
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
