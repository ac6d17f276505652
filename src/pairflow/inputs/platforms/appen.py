"""Appen's full reports: a long table already."""

from pairflow.inputs.platforms.marks import Mark

MARKS = [Mark("untrusted on Appen", "tainted", "true", lambda names: "_unit_id" in names)]
