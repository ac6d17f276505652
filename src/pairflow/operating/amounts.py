"""Counts, sizes and times, worded for a person."""

import math


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: float) -> str:
    for unit, factor in [("TB", 1e12), ("GB", 1e9), ("MB", 1e6)]:
        if byte_count >= factor:
            return f"{byte_count / factor:.1f} {unit}"
    return f"{math.ceil(byte_count / 1e3)} kB"


def duration(seconds: float) -> str:
    minutes = max(round(seconds / 60), 1)
    return f"{minutes} min" if minutes < 90 else f"{seconds / 3600:,.1f} h"
