import pandas as pd
import pytest
from support.papers import compiled, text_of

from pairflow.reporting.latex import latex_table
from pairflow.reporting.plotting import save_drawings, styled
from pairflow.reporting.study.citations import citations
from pairflow.reporting.study.figures import score_drawings, styles_of
from pairflow.settings.study import Study


def test_users_text_stays_text_in_latex(tmp_path):
    names = ["[x] 50% & #1", r"*\input{missing} $a^b~", "café\n\n<β>|_"]
    rows = [{"Model": name, "Bias": "−0.123 [−0.2, 0.1]"} for name in names]
    source = {"files": ["a.csv"], "credit": r"A & B, 100% {open \stop"}
    study = Study.model_validate({"source": source, "tasks": "t", "datasets": {"a": {}}})
    references = "\n".join(citations(study, {}, True, "0.1").values())
    text = compiled(tmp_path, latex_table({"a_}model": rows}, "A {caption"), references)
    for part in ["[x] 50% & #1", r"\input{missing} $a", "−0.123", "A & B, 100%", "van Raalte"]:
        assert part in text


def drawn(low, high):
    keys = {"task": "rude", "subset": "all", "beta": float("nan"), "dataset": ["a", "b"]}
    rates = pd.DataFrame(keys | {"rate": [0.3, 0.301], "class": None})
    scores = pd.DataFrame(keys | {"mean": [0.2, 0.201], "low": low, "high": high})
    scores = scores.assign(model="linear", reference="pool")
    scores = pd.concat([scores.assign(metric=name) for name in ("bias", "mcb", "acb", "f1")])
    return list(score_drawings(rates, scores, styles_of(["a", "b"])))


@pytest.mark.parametrize("ends", [(0.18, 0.22), (float("nan"),) * 2])
def test_no_figure_blows_up_a_gap_within_noise(ends):
    widths = [drawing.figure.axes[0].viewLim.width for drawing in drawn(*ends)]
    assert len(widths) == 5
    assert min(widths) > 0.04


@pytest.mark.parametrize("caveat", ["", "synthetic data"])
def test_a_pdf_has_no_title_but_keeps_its_caveat(caveat, tmp_path):
    with styled():
        save_drawings(drawn(0.18, 0.22)[1:2], tmp_path, 1, caveat)
    text = text_of(tmp_path / "bias_rude_all.pdf")
    assert "Bias against the pool" in text and caveat in text
    assert "rude" not in text and "linear" not in text
