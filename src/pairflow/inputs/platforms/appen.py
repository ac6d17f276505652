"""Appen's full reports, which already have a row per annotation."""

from pairflow.inputs.platforms.marks import Mark

MARKS = [Mark("untrusted on Appen", "tainted", "true", lambda names: "_unit_id" in names)]
