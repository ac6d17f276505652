"""Find the fewest recruits, and extra items if needed, that reach a given margin of error."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pairflow.auditing.cells import cells_to_recruit_from
from pairflow.auditing.forecast import Forecast, forecast_of, work_of
from pairflow.auditing.recruit import smallest_plan
from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.crowd import Crowd

# The rows of margin.csv.
NOW, FLOOR, AS_ASKED = "now", "endless annotators", "as in recruit.csv"
MORE_ANNOTATORS, MORE_ITEMS = "more annotators", "more annotators and items"

ERRORS = ["se_items", "se_annotators", "se_noise"]
COLUMNS = ["plan", "outcome", "recruit", "items", "target_points", "margin_points", "meets"]
# Both are shares of the variance that the target margin allows. As the items' part nears all of it,
# the number of recruits needed grows without bound. So once the items' part reaches
# ITEMS_CROWD_OUT, a second plan adds enough items to bring it down to ITEMS_PLANNED.
ITEMS_CROWD_OUT, ITEMS_PLANNED = 0.75, 0.5


def margin_tables(
    crowd: Crowd, target: float, recruiting: pd.DataFrame | None = None
) -> dict[str, pd.DataFrame]:
    """Two tables: a row per plan, and a row per plan and cell. `recruiting` is from --recruit."""
    if not crowd.pool.targets or not all(crowd.pool.targets.values()):
        raise InputError("--margin needs a population's shares to recruit for. Name its file.")
    # Annotators with a missing level add a little precision, which the plans ignore.
    crowd = crowd.where(crowd.pool.stands_for_someone & (crowd.pool.counts_for > 0))
    crowd = crowd.without_repeats()
    cells = cells_to_recruit_from(crowd.pool, "--margin", work_of(crowd))
    nobody = np.zeros(len(cells.names))
    rows: list[dict[str, Any]] = []
    by_cell = [cells.table(nobody, items_each=nobody.astype(int)).assign(plan=NOW)]
    try:
        forecast = forecast_of(crowd, cells)
    except InputError as error:  # an audit reports this as a finding
        items = crowd.rows["item"].nunique()
        rows.append({"plan": NOW, "recruit": 0, "items": items, "reason": str(error)})
    else:
        rows.append(_row(NOW, forecast, nobody))
        if not rows[0]["margin_points"] <= target:
            for name, assumed in _ways(forecast, target).items():
                if (plan := smallest_plan(cells, assumed.precision, 1 / target)) is not None:
                    rows.append(_row(name, assumed, plan))
                    each = assumed.items_each.astype(int)
                    by_cell.append(cells.table(plan, items_each=each).assign(plan=name))
        if recruiting is not None:
            asked = recruiting.groupby("level")["recruit"].sum().reindex(cells.names, fill_value=0)
            rows.append(_row(AS_ASKED, forecast, asked.to_numpy(float)))
        rows.append(_row(FLOOR, forecast, None))
    table = pd.DataFrame(rows, columns=[*COLUMNS, *ERRORS, "reason"])
    table = table.astype({"recruit": "Int64", "outcome": "str", "reason": "str"})
    meets = table["margin_points"].astype("Float64") <= target
    table = table.fillna({"outcome": "", "reason": ""}).assign(target_points=target, meets=meets)
    recruits = pd.concat(by_cell, ignore_index=True)
    return {"margin": table, "margin_recruit": recruits[["plan", *recruits.columns[:-1]]]}


def _ways(forecast: Forecast, target: float) -> dict[str, Forecast]:
    """The kinds of plan that could reach `target`, each with a forecast for its number of items."""
    taken_by_items = (forecast.points(forecast.floor()).max() / target) ** 2
    ways = {MORE_ANNOTATORS: forecast} if taken_by_items < 1 else {}
    if taken_by_items >= ITEMS_CROWD_OUT:
        items = forecast.items * taken_by_items / ITEMS_PLANNED
        unit = 10 ** max(int(math.log10(items)) - 1, 0)  # two digits, as it is an estimate
        ways[MORE_ITEMS] = replace(forecast, items=unit * math.ceil(items / unit))
    return ways


def _row(name: str, forecast: Forecast, plan: Vector | None) -> dict[str, Any]:
    """A plan's row, for the outcome with the widest margin. None means infinitely many recruits."""
    parts = forecast.floor() if plan is None else forecast.parts(plan[None])[0]
    points = forecast.points(parts)
    widest = int(points.argmax())
    row = {"plan": name, "recruit": None if plan is None else int(plan.sum())}
    row |= {"items": forecast.items, "margin_points": points[widest]}
    if np.isnan(points[widest]):
        return row | {"reason": "No weights make these annotators fit the population."}
    errors = dict(zip(ERRORS, np.sqrt(parts[:, widest]), strict=True))
    return row | {"outcome": forecast.outcomes[widest]} | errors
