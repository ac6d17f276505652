"""The details of an audit in sentences, for the sections that follow its first screen."""

from collections.abc import Iterator

import pandas as pd

from pairflow.auditing.characteristics import that_matter
from pairflow.auditing.shift import surest
from pairflow.auditing.tables import Audit
from pairflow.base.prose import counted, listed, shown
from pairflow.data.crowd import MISSING
from pairflow.data.votes import FEW_ANNOTATORS, LEAST_SHOWN
from pairflow.estimating.variances import ANNOTATOR, GROUPS, GROUPS_ON_ITEMS, ITEM, NOISE
from pairflow.reporting.answers import WHOM, with_range
from pairflow.reporting.audit.advice import NOTABLE_SHIFT, TOO_FEW_TO_TEST
from pairflow.reporting.audit.margin import how_many_annotators, whom_to_recruit
from pairflow.reporting.audit.rates import level_form, size
from pairflow.scoring.fairness import BAND
from pairflow.weighting.diagnostics import TOP_ANNOTATORS

SOURCES = {
    ITEM.source: "differences between items",
    GROUPS: "differences between groups",
    GROUPS_ON_ITEMS: "groups disagreeing on particular items",
    ANNOTATOR.source: "individual annotators' habits",
    NOISE.source: "noise",
}


def details(audit: Audit) -> dict[str, list[str]]:
    """The sentences of each section of the page."""
    sections = {
        "groups": [_beyond_chance],
        "weighting": [_weighting],
        "recruit": [whom_to_recruit],
        "margin": [how_many_annotators],
        "predictions": [_scores, _fairness],
        "pool": [_who, _agreement, _where_variance_lies, _strays],
    }
    return {
        name: [sentence for part in parts for sentence in part(audit)]
        for name, parts in sections.items()
    }


def _beyond_chance(audit: Audit) -> Iterator[str]:
    table = audit.tables["characteristics"]
    if table.empty:
        return
    if not audit.has_ids:
        yield (
            "Without the annotators' ids, what looks like a difference between groups may be one "
            "between a few busy people. Name the column of ids with --annotator."
        )
        return
    yield from _on_other_items(audit)
    tested = table[table["p_average"].notna()]
    found = that_matter(tested)
    for row in found.itertuples():
        gaps = [
            f"{where} (a typical gap is {size(gap, audit)})" if gap > 0 else where
            for where, gap, differs in [
                ("on average", row.mean_gap, row.differs_on_average),
                ("on particular items", row.item_gap, row.differs_on_items),
            ]
            if differs
        ]
        sentence = f"By {row.variable}, groups differ beyond chance {' and '.join(gaps)}."
        if pd.notna(row.shift):
            sentence += (
                f" Weighting by it alone moves the {row.outcome} by {size(row.shift, audit, '+')}, "
                f"and adds as much noise as keeping only {row.effective_sample:.0%} of the labels."
            )
        yield sentence
    if found.empty and len(tested) and len(audit.workloads) < TOO_FEW_TO_TEST:
        yield (
            f"With only {counted(len(audit.workloads), 'annotator')}, a difference between groups "
            "cannot be told from one between individuals."
        )
    elif found.empty and len(tested):
        yield (
            "No characteristic that could be tested shows a clear difference. A small difference, "
            "or one in a small group, can go unnoticed."
        )
    elif 0 < len(found) < len(tested):
        yield f"Of the {len(tested)} characteristics tested, no other shows a clear difference."


def _on_other_items(audit: Audit) -> Iterator[str]:
    rates = audit.tables["rates"]
    rates = rates[rates["level"] != MISSING]
    for variable, rows in rates.groupby("variable", sort=False):
        rows = rows[rows["outcome"] == rows["outcome"].iloc[0]]
        apart = rows[~rows["on_same_items"]]
        if rows["on_same_items"].sum() > 1:  # the other levels were tested
            apart = apart[apart["annotators"] >= FEW_ANNOTATORS]
        if apart.empty:
            continue
        each = listed(
            f"{shown(row.own_items, level_form(audit))} for {row.level}"
            for row in apart.itertuples()
            if row.annotators >= LEAST_SHOWN
        )
        yield (
            f"By {variable}, {'the' if len(apart) == len(rows) else 'some'} groups rated different "
            "items, so a difference between their people cannot be told from one between their "
            "items." + f" On their own items, the {rows['outcome'].iloc[0]} is {each}." * bool(each)
        )


def _weighting(audit: Audit) -> Iterator[str]:
    if (shifts := audit.tables.get("shift")) is None:
        return
    row = surest(shifts)
    sizes = audit.tables["overall"].groupby("weighting")["effective_annotators"].first()
    shift, low, high = (size(row[name], audit, "+") for name in ("shift", "low", "high"))
    moves = f"Weighting to the population moves the {row['outcome']} by {shift}"
    is_noise = row["low"] - 1e-12 <= 0 <= row["high"] + 1e-12
    if not audit.has_ids:
        yield f"{moves}. Without the annotators' ids, nothing shows how sure that is."
        return
    interval = f"(95% interval {low.removesuffix(' points')} to {high.removesuffix(' points')})"
    if pd.isna(row["se"]) or (audit.thin and not is_noise):
        levels = listed(audit.thin) or "some level"
        yield f"{moves}, but too few annotators stand for {levels} to say how sure that is."
    elif is_noise:
        costs = sizes["population"] < 0.99 * sizes["pool"]
        verdict = "only makes it less precise" if costs else "makes no difference"
        yield f"{moves} {interval}, which is within noise. For this figure, weighting {verdict}."
    else:
        yield f"{moves} {interval}, which is more than noise."
    yield (
        "Annotators count unequally, since some label more items and some get more weight. These "
        f"{len(audit.workloads):,} are worth {sizes['pool']:,.0f} who count equally (“effective "
        f"annotators”) before weighting, and {sizes['population']:,.0f} after it."
    )


def _who(audit: Audit) -> Iterator[str]:
    work = audit.workloads
    sentence = (
        f"{counted(len(work), 'annotator')} made {counted(work.sum(), 'annotation')} of "
        f"{counted(audit.per_item.sum(), 'item')}."
    )
    if len(work) > TOP_ANNOTATORS:
        share = work[:TOP_ANNOTATORS].sum() / work.sum()
        sentence += f" The busiest {TOP_ANNOTATORS} made {share:.0%} of the annotations."
    yield sentence


def _agreement(audit: Audit) -> Iterator[str]:
    table = audit.tables["agreement"]
    overall = table[table["variable"] == ""].set_index("statistic")
    name = "alpha_ordinal" if "alpha_ordinal" in overall.index else "alpha_nominal"
    value, reason = overall.loc[name, ["value", "reason"]]
    if reason:
        yield f"Their agreement cannot be measured: {reason}."
    else:
        yield (
            f"Their agreement on the original labels is {shown(value, '.2f')} by Krippendorff's α, "
            "where 1 is perfect and 0 is what chance would give."
        )


def _where_variance_lies(audit: Audit) -> Iterator[str]:
    shares = audit.tables["variance"].dropna().groupby("source")["share"].sum()
    if ITEM.source in shares:
        parts = [f"{name} ({shares[key]:.0%})" for key, name in SOURCES.items() if key in shares]
        yield f"The variance in the labels comes from {listed(parts)}."


def _strays(audit: Audit) -> Iterator[str]:
    if not (rest := audit.without_strays):
        return
    outcome = audit.outcome
    now = audit.tables["overall"].set_index(["weighting", "outcome"])["value"]["pool", outcome]
    if abs(rest.pool - now) < NOTABLE_SHIFT:
        return
    form = level_form(audit)
    yield (
        f"The labels of {counted(rest.annotators, 'annotator')} look random: they disagree with "
        f"the others' and hardly depend on the item. Without them, the unweighted {outcome} is "
        f"{shown(rest.pool, form)}, not {shown(now, form)}. You can find them in annotators.csv."
    )


def _scores(audit: Audit) -> Iterator[str]:
    if (table := audit.tables.get("prediction_scores")) is None:
        return
    table = table[table["model"] == "predictions"]
    for reference, rows in table.groupby("reference", sort=False):
        ends = rows.set_index("metric")[["value", "low", "high"]]
        parts = [f"a Brier score of {with_range(*ends.loc['brier'])}"]
        if "bias" in ends.index:
            bias, low, high = ends.loc["bias"]
            parts.insert(0, f"a bias of {with_range(bias, low, high, '+.3f')}")
        yield f"Against {WHOM[str(reference)]}, the predictions have {listed(parts)}."
    if audit.scores_obstacle:
        yield f"The predictions cannot be scored against the population. {audit.scores_obstacle}"


def _fairness(audit: Audit) -> Iterator[str]:
    if (table := audit.tables.get("fairness")) is None:
        return
    table = table[table["variable"] != ""].assign(name=lambda t: t["variable"] + " " + t["level"])
    solid = table[(table["annotators"] >= FEW_ANNOTATORS) & table["value"].notna()]
    if len(impact := solid[solid["metric"] == "adjusted_disparate_impact"]):
        outside = impact["name"][(impact["high"] < BAND[0]) | (impact["low"] > BAND[1])]
        bare = impact["name"][impact["low"].isna() & ~impact["value"].between(*BAND)]
        parts = [f"It is clearly outside that range for {listed(outside)}."] * bool(len(outside))
        parts += [f"It is outside, with no interval, for {listed(bare)}."] * bool(len(bare))
        yield (
            "Adjusted disparate impact, the model's rate of positives divided by a group's, should "
            f"be between {BAND[0]} and {BAND[1]}. "
            + (" ".join(parts) or "It is not clearly outside that range for any group.")
        )
    if len(solid):
        yield (
            "In fairness.csv, each group is scored on the items that it rated, with no weights. "
            "To compare groups on the same items, use `pairflow score`."
        )
