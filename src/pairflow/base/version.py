"""Which pairflow this is. The build runs this file by itself, so it imports no other of ours."""

import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
CODE = ["Snakefile", "src", "workflow"]  # and not config/, which users are meant to edit


@cache
def version() -> str:
    """Such as 0.2.0+g1a2b3c4d: the release, and the commit where git can tell it."""
    if (PACKAGE / "home").is_dir():  # a wheel, which was given this version as it was built
        return metadata.version("pairflow")
    # In a file of its own, since a change in this module is one in the code that keys a run.
    return (PACKAGE / "VERSION").read_text().strip() + _commit_of(PACKAGE.parents[1])


def _commit_of(clone: Path) -> str:
    # Git is told the folder, or it would answer for any repository that pairflow was copied into.
    git = ["git", "--git-dir=.git", "--no-optional-locks"]
    try:
        commit, changes = (
            subprocess.run([*git, *question], cwd=clone, capture_output=True, check=True).stdout
            for question in (["rev-parse", "HEAD"], ["status", "--porcelain", "--", *CODE])
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
    return f"+g{commit[:8].decode()}" + (".edited" if changes else "")
