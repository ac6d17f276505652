"""`pairflow doctor`."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from pairflow.cli.launcher import snakemake_arguments
from pairflow.cli.printing import report, say
from pairflow.operating.doctor.examination import examine
from pairflow.operating.doctor.profile import Profile, read_profile
from pairflow.planning.overrides import settings_of


def doctor(
    study: str, config: Sequence[str], configfile: Sequence[Path], profile: str | None
) -> None:
    settings = settings_of(study, config, configfile)
    profile = profile or os.environ.get("SNAKEMAKE_PROFILE")
    flags = []
    for flag, values in [("config", config), ("configfile", configfile), ("profile", [profile])]:
        flags += [f"--{flag}", *map(str, values)] if any(values) else []
    snakemake = [sys.executable, "-m", "snakemake", *snakemake_arguments(study, flags)]
    _interrupt_on_signals()
    findings = examine(settings, read_profile(profile) if profile else Profile(), snakemake, say)
    if status := report(findings):
        sys.exit(status)


def _interrupt_on_signals() -> None:
    """Treat SIGHUP and SIGTERM like Ctrl-C, so closing the terminal ends Snakemake and its job."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # leave it ignored under nohup
            signal.signal(number, signal.default_int_handler)
