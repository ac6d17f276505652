"""Print for a person at a terminal."""

import re
import sys


def say(*lines: str) -> None:
    """Print safely: users' text may hold control codes, or characters that stdout cannot encode."""
    text = "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line) for line in lines)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
