"""Let several facts of the same kind share one note, so that the explanation is read once."""


def add_to_note(lines: list[str], template: str, entry: str) -> None:
    """Add `entry` to the list that stands for `{}` in `template`, or start that line."""
    before, after = template.split("{}")
    for place, line in enumerate(lines):
        if line.startswith(before) and line.endswith(after):
            entries = line.removeprefix(before).removesuffix(after)
            if f"; {entry}; " not in f"; {entries}; ":
                lines[place] = f"{before}{entries}; {entry}{after}"
            return
    lines.append(before + entry + after)
