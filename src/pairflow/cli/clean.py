"""`pairflow clean`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pairflow.cli.printing import say
from pairflow.operating.amounts import size
from pairflow.operating.cleaning import delete_unused, find_unused
from pairflow.planning.overrides import settings_of

SUMMED_UP = {"log": "their logs", "scratch": "what killed jobs left half written"}


def clean(study: str, config: Sequence[str], configfile: Sequence[Path], yes: bool) -> None:
    settings = settings_of(study, config, configfile)
    unused = delete_unused(settings) if yes else find_unused(settings)
    sizes: Counter[str] = Counter()
    for entry, byte_count in sorted(unused.sizes.items(), key=lambda one: one[0].kind in SUMMED_UP):
        sizes[SUMMED_UP.get(entry.kind) or str(entry.path)] += byte_count
    total = size(sizes.total())
    if not sizes:
        closing = f"Nothing to delete in {settings.results}."
    elif yes:
        closing = f"Deleted these, and freed {total}."
    else:
        closing = f"No current setting uses these. --yes deletes them, and frees {total}."
    say(*(f"{size(count):>10}  {name}" for name, count in sizes.items()), *unused.notes, closing)
