"""The populations that come with pairflow."""

from pairflow.base.home import PACKAGE

NAMED_POPULATIONS = {path.stem: path for path in (PACKAGE / "populations").glob("*.csv")}
