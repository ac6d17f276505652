"""The picture on a report's first screen."""

from pairflow.base.prose import shown
from pairflow.reporting.first_screen import MOST_ROWS, Row, dot_plot
from pairflow.reporting.plotting import Drawing
from pairflow.reporting.study.answer import WHOSE, Results, winner
from pairflow.reporting.study.comparisons import Case


def lead_picture(results: Results) -> Drawing:
    """The case that the answer quotes, and as many further cases as fit."""
    first = results.example
    metric = "brier" if results.is_a_contest else first.bias_metric
    others = [
        case
        for case in results.cases
        if case is not first and case.bias_metric == first.bias_metric
    ]
    blocks = [_rows(results, first, metric)]
    for case in others:
        if sum(map(len, blocks)) + len(rows := _rows(results, case, metric)) > MOST_ROWS:
            break
        blocks.append(rows)
    rows = [row for block in blocks for row in block]
    caption = "Each dot is the model trained on one dataset, with its 95% interval."
    if any(row.is_stressed for row in rows):
        caption += (
            " Blue is clearly best." if results.is_a_contest else " Blue datasets are adjusted."
        )
    if len(blocks) < len(results.cases) or len(first.datasets) >= MOST_ROWS:
        caption += " The tables below have the other results."
    whose = WHOSE[first.reference]
    if results.is_a_contest:
        constant = results.constant_of(first)
        line = (
            min(constant.score(metric, name).value for name in constant.datasets)
            if constant and not blocks[1:]
            else None
        )
        figure = dot_plot(rows, "Brier score (lower is better)", shown, line, "constant guess")
    else:
        label, form = f"Predicted positive rate minus {whose}, in percentage points", "+.1f"
        if metric == "mcb":
            label, form = (
                f"Distance from {whose} shares of the classes, in percentage points",
                ".1f",
            )
        figure = dot_plot(rows, label, lambda value: shown(100 * value, form), 0, "no bias")
    return Drawing("answer", "Answer", caption, figure)


def _rows(results: Results, case: Case, metric: str) -> list[Row]:
    datasets, names = results.study.datasets, case.datasets
    if len(names) >= MOST_ROWS:  # keep the ones that the answer quotes
        quoted = results.quoted if case is results.example else []
        names = [*quoted, *(name for name in names if name not in quoted)][: MOST_ROWS - 1]
    stressed = (
        [winner(case)]
        if results.is_a_contest
        else [name for name in names if datasets[name].is_aligned]
    )
    heading = [Row(results.name_of(case))] * bool(results.name_of(case))
    return heading + [Row(name, *case.score(metric, name), name in stressed) for name in names]
