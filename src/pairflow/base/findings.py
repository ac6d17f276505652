"""The result of one check of `pairflow doctor`."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAULT"]  # a study can run in spite of a note
    topic: str
    text: str  # for a fault, it also says how to fix it

    @property
    def is_fault(self) -> bool:
        return self.verdict == "FAULT"

    def __str__(self) -> str:
        return f"{self.verdict:<6}{self.topic}: {self.text}"


def ok(topic: str, text: str) -> Finding:
    return Finding("ok", topic, text)


def note(topic: str, text: str) -> Finding:
    return Finding("note", topic, text)


def fault(topic: str, text: str) -> Finding:
    return Finding("FAULT", topic, text)
