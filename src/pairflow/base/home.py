"""Where the package and its workflow are installed."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel holds the workflow under `home`. In a clone it is at the root.
HOME = PACKAGE / "home" if (PACKAGE / "home").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(HOME / "Snakefile")
STUDY_NOTE = ".study-file.json"  # in a results folder, it records the study file that owns it
