import pytest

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
