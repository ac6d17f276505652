"""Try a study's own recipes on its own examples."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, validate_call

from pairflow.base.findings import Finding, fault
from pairflow.data.tables import load_table
from pairflow.models.base import Context
from pairflow.models.neural.checkup.checks import Checkup, gpu_finding
from pairflow.models.neural.checkup.trial import Trial
from pairflow.settings.recipes import BiLstmRecipe, TransformerRecipe


class Ordered(BaseModel):
    name: str
    recipe: TransformerRecipe | BiLstmRecipe
    table: Path
    encoder: Path | None


@validate_call
def examine(
    trials: list[Ordered], device: Literal["cpu", "gpu", "any"], scratch: Path
) -> tuple[list[Finding], dict[str, Any]]:
    """Returns the findings, and each model's time per step."""
    findings = [] if device == "cpu" else [gpu_finding(required=device == "gpu")]
    if findings and findings[0].is_fault:
        others = "Or choose other nodes, or accept the CPU with `--config device=any`."
        return [findings[0]._replace(text=f"{findings[0].text} {others}")], {}
    step_times = {}
    for ordered in trials:
        needed = [ordered.table, *filter(None, [ordered.encoder])]
        if unseen := [path for path in needed if not path.exists()]:
            text = f"The node does not see {unseen[0]}. Keep it on a disk that the nodes share."
            findings.append(fault(ordered.name, text))
            continue
        rows = load_table(ordered.table)
        train = rows[rows["split"] == "train"].drop(columns="stratum", errors="ignore")
        context = Context(device=device, encoder=ordered.encoder)
        checkup = Checkup(Trial(ordered.name, ordered.recipe, context, train), scratch)
        findings += checkup.findings()
        if checkup.step_time:
            step_times[ordered.name] = checkup.step_time
    return findings, step_times
