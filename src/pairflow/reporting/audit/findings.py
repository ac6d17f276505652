"""An audit in a few plain sentences."""

from collections.abc import Iterator

import pandas as pd

from pairflow.auditing.outcomes import MEAN_LABEL
from pairflow.auditing.shift import surest
from pairflow.auditing.signs import LOW_KAPPA
from pairflow.auditing.tables import Audit
from pairflow.base.prose import counted, listed, shown, with_interval
from pairflow.data.crowd import MISSING
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.reporting.audit.advice import (
    NOTABLE_SHIFT,
    beyond_chance,
    level_form,
    what_to_do,
    where_variance_lies,
)
from pairflow.reporting.audit.margin import how_many_annotators
from pairflow.scoring.fairness import BAND
from pairflow.weighting.diagnostics import TOP_ANNOTATORS
from pairflow.weighting.rates import ASSUMES_RANDOM_ITEMS
from pairflow.weighting.weights import effective_size


def findings(audit: Audit) -> list[str]:
    """The headline. It names a characteristic only for what is beyond chance."""
    parts = (_who, where_variance_lies, beyond_chance, _strays, what_to_do, _weighting, _agreement)
    on_request = (_recruits, how_many_annotators, _scores, _fairness)
    return [sentence for part in (*parts, *on_request) for sentence in part(audit)]


def signs_in_words(audit: Audit) -> list[str]:
    """The thesis's signs of bias, which chance alone can meet."""
    return [*_signs(audit), *_trends(audit)]


def _who(audit: Audit) -> Iterator[str]:
    work = audit.workloads
    sentence = (
        f"{counted(len(work), 'annotator')} made {counted(work.sum(), 'annotation')} of "
        f"{counted(audit.per_item.sum(), 'item')}."
    )
    if len(work) > TOP_ANNOTATORS:
        sentence += (
            f" The busiest {TOP_ANNOTATORS} made {work[:TOP_ANNOTATORS].sum() / work.sum():.0%} of "
            f"them, and the pool counts as {effective_size(work):,.0f} who did equal shares."
        )
    yield sentence


def _strays(audit: Audit) -> Iterator[str]:
    if not (rest := audit.without_strays):
        return
    outcome = audit.outcome
    now = audit.tables["overall"].set_index(["weighting", "outcome"])["value"]["pool", outcome]
    if abs(rest.pool - now) < NOTABLE_SHIFT:
        return
    form = level_form(audit)
    yield (
        f"The labels of {counted(rest.annotators, 'annotator')} disagree with the others' and "
        f"hardly follow the items, as random answers would. Without them the pool's {outcome} is "
        f"{shown(rest.pool, form)}, not {shown(now, form)}. annotators.csv names them."
    )


def _agreement(audit: Audit) -> Iterator[str]:
    table = audit.tables["agreement"]
    overall = table[table["variable"] == ""].set_index("statistic")
    name = "alpha_ordinal" if "alpha_ordinal" in overall.index else "alpha_nominal"
    value, reason = overall.loc[name, ["value", "reason"]]
    if reason:
        yield f"Agreement is undefined: {reason}."
    else:
        yield (
            "Their agreement on the labels as given, by Krippendorff's α, is "
            f"{shown(value, '.2f')}."
        )


def _signs(audit: Audit) -> Iterator[str]:
    groups, signs = audit.tables["groups"], audit.tables["signs"]
    unjudged = signs.set_index("variable")[["imbalance", "low_agreement"]].isna()
    unjudged.columns = ["balance", "agreement"]
    for row in signs.fillna(dict.fromkeys(signs.select_dtypes("boolean"), False)).itertuples():
        levels = groups[groups["variable"] == row.variable].set_index("level")
        met = []
        if row.imbalance:
            share, target = levels.loc[row.scarcest_level, ["share", "target_share"]]
            against = "" if pd.isna(target) else f", against {target:.1%} of the population"
            met.append(
                f"imbalance ({row.scarcest_level} has {share:.1%} of the annotations{against})"
            )
        if row.low_agreement:
            met.append(f"κ under {LOW_KAPPA} (down to {shown(row.lowest_kappa, '.2f')})")
        if row.trend:
            met.append("a trend")
        sentence = f"By {row.variable}, the pool shows {listed(met) or 'no sign of bias'}."
        if unknown := unjudged.columns[unjudged.loc[row.variable]].tolist():
            sentence += f" There is too little to judge its groups' {listed(unknown)}."
        if few := levels.index[levels["few_annotators"]].difference([MISSING], sort=False).tolist():
            sentence += f" Fewer than {FEW_ANNOTATORS} annotators stand for {listed(few)}."
        yield sentence


def _trends(audit: Audit) -> Iterator[str]:
    trends = audit.tables["trends"].dropna(subset="r")
    for variable, rows in trends.groupby("variable", sort=False):
        outcome = rows["outcome"][rows["r"].abs().idxmax()]
        parts = [
            f"{row.strength} over {row.n:,} {row.unit}s (r = {shown(row.r)}, p = {row.p:.2g})"
            for row in rows[rows["outcome"] == outcome].itertuples()
        ]
        yield f"The correlation of {variable} with the {outcome} is {listed(parts)}."


def _weighting(audit: Audit) -> Iterator[str]:
    if (shifts := audit.tables.get("shift")) is None:
        return
    row = surest(shifts)
    sizes = audit.tables["overall"].groupby("weighting")["effective_annotators"].first()
    form, scale = ("+.2f", 1) if row["outcome"] == MEAN_LABEL else ("+.1f", 100)
    shift, low, high = (shown(scale * row[name], form) for name in ("shift", "low", "high"))
    moves = f"Weighting moves the {row['outcome']} by {shift}{' points' * (scale > 1)}"
    cost = f"the effective annotators go from {sizes['pool']:,.0f} to {sizes['population']:,.0f}"
    is_noise = row["low"] - 1e-12 <= 0 <= row["high"] + 1e-12
    if audit.assumes_random_items:
        yield ASSUMES_RANDOM_ITEMS
    if not audit.has_ids:
        yield f"{moves}. Without the annotators' ids, nothing shows how sure that is."
        return
    if pd.isna(row["se"]) or (audit.thin and not is_noise):
        yield (
            f"{moves}, and {cost}; too few annotators stand for "
            f"{listed(audit.thin) or 'some level'} to say how sure that is."
        )
        return
    moves += f" (95% interval {low} to {high})"
    if is_noise:
        costs = sizes["population"] < 0.99 * sizes["pool"]
        verdict = "it only adds variance" if costs else "it makes no difference"
        yield f"{moves}, which is within noise, while {cost}: for this figure {verdict}."
    else:
        yield f"{moves}, which is more than noise, while {cost}."


def _recruits(audit: Audit) -> Iterator[str]:
    if (plan := audit.tables.get("recruit")) is None:
        return
    now, then = plan[["effective_annotators_now", "effective_annotators_then"]].iloc[0]
    whom = listed(f"{row.recruit:,} of {row.level}" for row in plan.itertuples())
    if pd.isna(then):
        more = counted(plan["recruit"].sum(), "more annotator")
        yield f"{more} cannot make the pool fit the population."
    else:
        since = "" if pd.isna(now) else f" from {now:,.1f}"
        yield f"Recruit {whom}: that takes the effective annotators{since} to {then:,.1f}."


def _scores(audit: Audit) -> Iterator[str]:
    if (table := audit.tables.get("prediction_scores")) is None:
        return
    table = table[table["model"] == "predictions"]
    for reference, rows in table.groupby("reference", sort=False):
        ends = rows.set_index("metric")[["value", "low", "high"]]
        parts = [f"a Brier score of {with_interval(*ends.loc['brier'])}"]
        if "bias" in ends.index:
            bias, low, high = ends.loc["bias"]
            parts.insert(0, f"a bias of {with_interval(bias, low, high, '+.3f')}")
        yield f"Against the {reference}, the predictions have {listed(parts)}."
    if audit.scores_obstacle:
        yield f"They cannot be scored against the population. {audit.scores_obstacle}"


def _fairness(audit: Audit) -> Iterator[str]:
    if (table := audit.tables.get("fairness")) is None:
        return
    table = table[table["variable"] != ""].assign(name=lambda t: t["variable"] + " " + t["level"])
    solid = table[(table["annotators"] >= FEW_ANNOTATORS) & table["value"].notna()]
    if len(solid):
        yield (
            "In fairness.csv each group is scored on the items that it rated, with no weights. "
            "`pairflow score` compares groups on the same items."
        )
    if len(impact := solid[solid["metric"] == "adjusted_disparate_impact"]):
        outside = impact["name"][(impact["high"] < BAND[0]) | (impact["low"] > BAND[1])]
        bare = impact["name"][impact["low"].isna() & ~impact["value"].between(*BAND)]
        parts = [f"with its whole interval, for {listed(outside)}"] * bool(len(outside))
        parts += [f"with no interval, for {listed(bare)}"] * bool(len(bare))
        yield (
            f"Adjusted disparate impact lies outside {BAND[0]} to {BAND[1]}, "
            f"{'; and '.join(parts) or 'with its whole interval, for no group'}."
        )
