"""Whether the plans of `audit --margin` meet their margin, in seeded simulations.

Each trial draws items and a skewed pilot pool, takes the plan, adds those recruits, weighs anew,
and asks whether the rate is within the margin of the truth. Annotators differ in their lean and
workload, and age groups on single items. Labels are probit, so the truth has a closed form.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import norm

from pairflow.auditing.margin import MORE_ANNOTATORS, MORE_ITEMS, NOW, margin_tables
from pairflow.data.crowd import Crowd
from pairflow.data.pool import Pool
from pairflow.weighting.rates import Panel

MEAN_WORKLOAD, LEAN_SD, ITEM_SD, AGE_ON_ITEM_SD = 40, 0.5, 1.0, 0.3
TARGETS = {"age": {"young": 0.3, "middle": 0.4, "old": 0.3}, "sex": {"f": 0.5, "m": 0.5}}
AGES, SEXES = map(list, TARGETS.values())
CELLS = [f"{age}:{sex}" for age, sex in product(AGES, SEXES)]
MEANS = np.add.outer([-1.3, -0.6, -0.1], [0.1, -0.1]).ravel()
POOL_SHARES = np.outer([0.6, 0.28, 0.12], [0.65, 0.35]).ravel()
SHARES = np.outer(*(list(target.values()) for target in TARGETS.values())).ravel()
TRUTH = SHARES @ norm.cdf(MEANS / np.linalg.norm([1, LEAN_SD, ITEM_SD, AGE_ON_ITEM_SD]))


@dataclass(frozen=True)
class Case:
    annotators: int
    items: int  # to draw from; the pilot's are those that somebody labelled
    margin: float
    nobody_old: bool = False


CASES = {
    "30 annotators, ± 3": Case(30, 1000, 3),
    "100 annotators, ± 2": Case(100, 2000, 2),
    "30 annotators, none old, ± 3": Case(30, 1000, 3, nobody_old=True),
    "100 annotators, few items, ± 2": Case(100, 300, 2),
}


def drawn_items(rng, count):
    """How positive each item is to each age group."""
    return rng.normal(0, ITEM_SD, (count, 1)) + rng.normal(0, AGE_ON_ITEM_SD, (count, len(AGES)))


def uneven_workloads(rng, count):
    return rng.lognormal(np.log(MEAN_WORKLOAD) - 0.18, 0.6, count).astype(int).clip(1, 300)


def labelled(rng, ease, cells, workloads, first_id=0):
    """The rows of new annotators, each on items drawn at random."""
    who = np.repeat(np.arange(len(cells)), workloads)
    item = np.concatenate([[], *(rng.choice(len(ease), n, replace=False) for n in workloads)])
    item, lean = item.astype(int), rng.normal(MEANS[cells], LEAN_SD)
    label = rng.normal(ease[item, cells[who] // 2] + lean[who]) > 0
    rows = {"item": item, "annotator": first_id + who, "label": 1 * label, "cell": cells[who]}
    return pd.DataFrame(rows)


def pool_of(rows):
    age, sex = np.divmod(rows["cell"].to_numpy(), 2)
    strata = {
        "age": pd.Categorical.from_codes(age, AGES),
        "sex": pd.Categorical.from_codes(sex, SEXES),
    }
    return Pool(pd.DataFrame(strata), TARGETS, rows["annotator"].to_numpy())


def crowd_of(rows):
    label = pd.Categorical.from_codes(rows["label"], ["0", "1"])
    table = rows[["item", "annotator"]].astype("category").assign(label=label)
    return Crowd(table, pool_of(rows), pd.DataFrame(), pd.DataFrame(), {})


def error_in_points(rows):
    """Infinite if a level is still empty."""
    pool = pool_of(rows)
    if pool.strata.nunique().tolist() != [len(AGES), len(SEXES)]:
        return np.inf
    return 100 * abs(Panel.of(crowd_of(rows).rows, pool).as_population().rate[1] - TRUTH)


def textbook_cells(rng, pilot, margin):
    """Recruits from the population, until p (1 − p) / annotations promises the margin."""
    rate = pilot["label"].mean()
    annotations = rate * (1 - rate) * (196 / margin) ** 2
    count = int(np.ceil(max(annotations - len(pilot), 0) / MEAN_WORKLOAD))
    return rng.choice(len(CELLS), count, p=SHARES)


def trial(rng, case):
    ease, usable = drawn_items(rng, case.items), len(CELLS) - 2 * case.nobody_old
    shares = POOL_SHARES[:usable] / POOL_SHARES[:usable].sum()
    cells = np.r_[np.arange(usable), rng.choice(usable, case.annotators - usable, p=shares)]
    pilot = labelled(rng, ease, cells, uneven_workloads(rng, case.annotators))
    tables = margin_tables(crowd_of(pilot), case.margin)
    plans = tables["margin"].set_index("plan")
    name = next(name for name in (MORE_ITEMS, MORE_ANNOTATORS, NOW) if name in plans.index)
    plan = tables["margin_recruit"][tables["margin_recruit"]["plan"] == name]
    cells = np.repeat([CELLS.index(level) for level in plan["level"]], plan["recruit"]).astype(int)
    work = np.repeat(plan["items_each"].to_numpy(), plan["recruit"])
    # Recruits label the items that the pilot has, and the plan's new ones.
    seen, pilot["item"] = np.unique(pilot["item"], return_inverse=True)
    old_items = ease[seen]
    all_items = np.vstack([old_items, drawn_items(rng, plans["items"][name] - len(seen))])

    def meets(cells, workloads, items=all_items):
        recruits = labelled(rng, items, cells, workloads, case.annotators)
        return error_in_points(pd.concat([pilot, recruits], ignore_index=True)) <= case.margin

    textbook, now = textbook_cells(rng, pilot, case.margin), plans["margin_points"][NOW]
    return {
        "pilot's items": len(seen),
        "recruits": len(cells),
        "items": len(all_items),
        "plan": meets(cells, work),
        "half the recruits": meets(cells[::2], work[::2]),
        "uneven recruits": meets(cells, uneven_workloads(rng, len(cells)).clip(1, len(all_items))),
        "textbook's recruits": len(textbook),
        "textbook": meets(textbook, np.full(len(textbook), MEAN_WORKLOAD), old_items),
        "margin now": np.nan if np.isnan(now) else 1.0 * (error_in_points(pilot) <= now),
    }


def summary(case, trials):
    """Medians of the counts, and how often each margin held."""
    rng = np.random.default_rng([case.annotators, case.items, case.nobody_old])
    found = pd.DataFrame([trial(rng, case) for _ in range(trials)])
    counts = ["pilot's items", "recruits", "items", "textbook's recruits"]
    return pd.concat([found[counts].median(), 100 * found.drop(columns=counts).mean()])


if __name__ == "__main__":
    table = pd.DataFrame({name: summary(case, 200) for name, case in CASES.items()})
    print(table.T.to_string(float_format="{:.1f}".format))
