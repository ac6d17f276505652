"""Parse the regular part of a long delimited file with Arrow, which is far faster than `csv`.

Arrow passes over broken quoting in silence, so it gets only text that fits the strict grammar.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pairflow.inputs.tables.limits import MAX_CELL_CHARACTERS, lines_of

CHARACTERS_AT_ONCE = 2**22
THREADS = 2


class RegularRows:
    """Yields the cells of one block of `file` after another, up to the first irregular one.

    However the loop ends, `unread` then has the text between the last piece that was passed and
    the file's position.
    """

    def __init__(self, file: TextIO, separator: str, width: int) -> None:
        self.file, self.separator, self.width = file, separator, width
        self.ahead: deque[tuple[bytes, Future[pa.Table | None]]] = deque()
        self.lines_passed = 0

    @property
    def unread(self) -> str:
        return b"".join(block for block, _ in self.ahead).decode()

    def __iter__(self) -> Iterator[pd.DataFrame]:
        with ThreadPoolExecutor(THREADS) as threads:
            while True:
                while len(self.ahead) <= THREADS and (block := _next_block(self.file)):
                    self.ahead.append((block, threads.submit(self._parsed, block)))
                if not self.ahead or (table := self.ahead[0][1].result()) is None:
                    return
                yield table.to_pandas(use_threads=False).set_axis(range(self.width), axis=1)
                self.lines_passed += _line_count(self.ahead.popleft()[0])

    def _parsed(self, block: bytes) -> pa.Table | None:
        """None unless all rows are well quoted and equally wide."""
        data = b"\n" + block  # Arrow would drop a byte order mark at the very start
        ends = f"{self.separator}\r\n"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|)'
        grammar = rf"\A(?:{cell}[{ends}])*{cell}\z"
        if not pc.match_substring_regex(data, grammar).as_py():
            return None
        names = [str(place) for place in range(self.width)]
        types = dict.fromkeys(names, pa.large_string())
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(data), use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None


def _next_block(file: TextIO) -> bytes:
    """Whole lines that end outside quotes, unless stray quotes mislead the count."""
    lines = [file.read(CHARACTERS_AT_ONCE).encode(), next(lines_of(file), "").encode()]
    quotes, room = sum(_count(line, b'"') for line in lines), MAX_CELL_CHARACTERS
    while quotes % 2 and room > 0 and (line := next(lines_of(file), "").encode()):
        lines.append(line)
        quotes, room = quotes + line.count(b'"'), room - len(line)
    return b"".join(lines)


def _line_count(block: bytes) -> int:
    bare_returns = _count(block, b"\r") - block.count(b"\r\n") if b"\r" in block else 0
    return _count(block, b"\n") + bare_returns


def _count(block: bytes, byte: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte)))
