from dataclasses import dataclass, field


@dataclass
class Notes:
    """What was guessed, dropped or changed; and, of that, what a user should weigh."""

    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
