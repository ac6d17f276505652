"""pairflow's version. The build runs this file alone, so it must not import from pairflow."""

import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
CODE = ["Snakefile", "src", "workflow"]  # and not config/, which users are meant to edit


@cache
def version() -> str:
    """The release, followed by the commit if git knows it, as in 0.2.0+g1a2b3c4d."""
    if (PACKAGE / "home").is_dir():  # in a wheel, whose version was fixed at build time
        return metadata.version("pairflow")
    # The number has a file of its own, because changing this module would change the keys of runs.
    return (PACKAGE / "VERSION").read_text().strip() + _commit_of(PACKAGE.parents[1])


def _commit_of(clone: Path) -> str:
    # Name the .git folder. Otherwise git would report any repository that pairflow was copied into.
    git = ["git", "--git-dir=.git", "--no-optional-locks"]
    try:
        commit, changes = (
            subprocess.run([*git, *question], cwd=clone, capture_output=True, check=True).stdout
            for question in (["rev-parse", "HEAD"], ["status", "--porcelain", "--", *CODE])
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
    return f"+g{commit[:8].decode()}" + (".edited" if changes else "")
