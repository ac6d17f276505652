"""The learning curves of the neural runs."""

import pandas as pd
from matplotlib.ticker import MaxNLocator

from pairflow.reporting.plotting import Drawing, panels, short
from pairflow.reporting.study.figures import Styles, legend, section


def curve_drawing(runs: pd.DataFrame, styles: Styles) -> Drawing:
    """The learning curves of one task, subset and β."""
    suffix, title = section(*runs.iloc[0][["task", "subset"]])
    figure, axes = panels(runs["model"].nunique(), height=2.5)
    lines = {}
    for axis, (model, model_runs) in zip(axes, runs.groupby("model", sort=False), strict=True):
        for dataset, points in zip(model_runs["dataset"], model_runs["curve"], strict=True):
            curve, style = pd.DataFrame(points), styles[dataset]
            marked = curve["selected"].tolist()
            (lines[dataset],) = axis.plot(
                curve["epoch"], curve["dev_cross_entropy"], markevery=marked, linewidth=1, **style
            )
        axis.set(title=short(model), xlabel="Epoch")
        axis.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes[0].set_ylabel("Dev cross-entropy")
    beta = runs["beta"].iloc[0]
    figure.suptitle(title + ("" if pd.isna(beta) else f", β = {beta:g}"))
    legend(figure, {name: lines[name] for name in styles if name in lines})
    caption = (
        "Each line is a run, and its mark is the epoch that was kept. Cross-entropy is the error "
        "that training minimises. Each dataset has its own dev labels, so compare the lines' "
        "shapes and not their heights."
    )
    return Drawing(f"curves_{suffix}", "Learning curves", caption, figure)
