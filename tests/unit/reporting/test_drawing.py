import warnings

import pytest
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font

from pairflow.reporting.first_screen import Row, dot_plot
from pairflow.reporting.fonts import small_font
from pairflow.reporting.plotting import Drawing, panels, save_drawings, styled


def drawings(*titles):
    for number, title in enumerate(titles):
        figure, (axis,) = panels(1, 1, 1)
        axis.set_title(title)
        axis.set_xlabel(title, weight="bold")
        yield Drawing(str(number), "", "", figure)


def test_neither_the_small_font_nor_forks_change_a_pixel(tmp_path):
    titles = ["Bias, β = −0.3", "Café Жук ffi AV"]
    with styled():
        plain = [drawing.png() for drawing in drawings(*titles)]
        with small_font():
            save_drawings(list(drawings(*titles)), tmp_path, processes=2)
    assert [(tmp_path / f"{number}.png").read_bytes() for number in (0, 1)] == plain
    assert b"/FontFile2" in (tmp_path / "1.pdf").read_bytes()  # TrueType, as journals ask


def test_a_forks_error_is_raised(tmp_path):
    (tmp_path / "1.png").mkdir()
    with pytest.raises(IsADirectoryError):
        save_drawings(list(drawings("a", "b")), tmp_path, processes=2)


@pytest.mark.parametrize("name", ["年齢", "여성", "العمر", "उम्र"])
def test_a_name_in_another_script_is_drawn_with_an_installed_font(name, tmp_path):
    families = [face for face in fontManager.ttflist if face.name.startswith("Noto Sans")]
    if not any(FT2Font(face.fname).get_char_index(ord(name[0])) for face in families):
        pytest.skip("needs the Noto fonts")
    with styled(), small_font(), warnings.catch_warnings(action="error"):  # as of a missing glyph
        rows = [Row(name), Row(f"{name} 1", 0.5, 0.4, 0.6)]
        drawing = Drawing("lead", "", "", dot_plot(rows, name, str, 0.5))
        save_drawings([drawing, *drawings(name)], tmp_path, processes=1)
    assert b"LastResort" not in (tmp_path / "lead.pdf").read_bytes()
