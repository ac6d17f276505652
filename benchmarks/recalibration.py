"""Ways to adjust real annotators: their bias and error, and which rate to recalibrate to.

Usage: recalibration.py [RESULTS]. It runs four studies into that folder, unless they are there, and
draws docs/adjusting.png.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import ROOT, publish

from pairflow.base.slugs import table_name
from pairflow.data.examples import distributions
from pairflow.data.heads import shifted
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings
from pairflow.reporting.plotting import panels, styled
from pairflow.reporting.study.figures import styles_of
from pairflow.scoring.metrics import brier_by_item
from pairflow.scoring.recalibration import fit_shift, rate_for_held_out, weighted_rate

# Each study's unadjusted dataset. Its other datasets end in these ways' names.
STUDIES = {
    "crehate-skewed": "skewed",
    "popquorn-skewed": "young",
    "sap2019-skewed": "skewed",
    "hs-brexit": "unadjusted",
}
WAYS = ["everyone", "unadjusted", "weighted", "recalibrated", "softened"]


def ways(results, study):
    """Bias in points, and the Brier score × 1,000 less that of the unadjusted model."""
    metrics = pd.read_csv(results / study / "tables/metrics.csv").query("reference == 'population'")
    way = metrics["dataset"].replace({STUDIES[study]: "unadjusted"}).str.split("_").str[-1]
    wide = metrics.assign(way=way).pivot(
        index="replicate", columns=["metric", "way"], values="value"
    )
    bias, error = 100 * wide["bias"], 1000 * wide["brier"].sub(wide["brier", "unadjusted"], axis=0)
    table = {
        "bias": bias.mean(),
        "bias_se": bias.sem(),
        "brier": error.mean(),
        "brier_se": error.sem(),
    }
    table["se_against_weighted"] = error.sub(error["weighted"], axis=0).sem()
    return pd.DataFrame(table).reindex(WAYS).dropna().reset_index().assign(study=study)


def rates(results, study):
    """The test Brier score × 1,000 under two simpler rates, less that under pairflow's."""
    settings = load_settings({"study": study, "results": str(results)}, ROOT / "config")
    plan = Plan(DataJobs(settings))
    ((cell, model),) = plan.runs
    name = next(name for name in settings.study.datasets if name.endswith("recalibrated"))
    weighed, scores = plan.data.cells[cell].weigh.output, []
    for replicate in plan.data.replicates:
        run, file = (
            plan.runs[cell, model][name, replicate, None].output,
            table_name(name, replicate),
        )
        dev, test = (
            pd.read_parquet(run / f"{part}.parquet").set_index("item")
            for part in ("dev_predictions", "predictions")
        )
        truth = pd.read_parquet(weighed / "references" / file).query("reference == 'population'")
        totals = pd.read_parquet(weighed / "totals" / file)
        q, of_dev = dev.to_numpy(), totals.reindex(dev.index, fill_value=0).to_numpy()
        others = totals.drop(dev.index, errors="ignore").to_numpy()
        targets = {
            "pairflow": rate_for_held_out(q, of_dev, others),
            "dev_alone": weighted_rate(of_dev),
            "train_and_dev": weighted_rate(totals.to_numpy()),
        }
        tested, t = test.loc[truth["item"]].to_numpy(), distributions(truth)
        shifts = {key: fit_shift(q, of_dev.sum(axis=1), rate) for key, rate in targets.items()}
        w = truth["weight"].to_numpy()
        losses = {key: brier_by_item(shifted(tested, b), t) for key, b in shifts.items()}
        scores.append({key: w @ by_item / w.sum() for key, by_item in losses.items()})
    gaps = 1000 * (table := pd.DataFrame(scores)).sub(table.pop("pairflow"), axis=0)
    return {"study": study, **gaps.mean(), **gaps.sem().add_suffix("_se")}


def draw(table):
    looks = styles_of(WAYS)
    with styled():
        figure, axes = panels(len(STUDIES), 2.1, 1.9, most=4)
        for axis, (study, rows) in zip(axes, table.groupby("study", sort=False), strict=True):
            for row in rows.itertuples():
                look = looks[row.way] | {"linestyle": "none", "elinewidth": 0.8, "label": row.way}
                axis.errorbar(row.bias, row.brier, 2 * row.brier_se, 2 * row.bias_se, **look)
            axis.axvline(0, color="0.3", linewidth=0.8, zorder=1)
            axis.set(title=study.removesuffix("-skewed"), xlabel="Bias, in points")
        axes[0].set_ylabel("Brier score × 1,000,\nless the unadjusted model's")
        figure.legend(
            *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
        )
        figure.savefig(ROOT / "docs/adjusting.png", dpi=110)


if __name__ == "__main__":
    results = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "results"
    for study in STUDIES:
        command = [Path(sys.executable).with_name("pairflow"), "run", study, "--quiet", "all"]
        subprocess.run([*command, "--config", f"results={results}"], check=True)
    table = pd.concat([ways(results, study) for study in STUDIES])
    publish("recalibration", table[np.roll(table.columns, 1)])
    publish("recalibration-rates", pd.DataFrame([rates(results, study) for study in STUDIES]))
    draw(table)
