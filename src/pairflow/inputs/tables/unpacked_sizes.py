"""About how many bytes a Parquet file or a workbook takes once it is read, found beforehand.

Both store a repeated text once, so the sizes that they declare can be far too small.
"""

import re
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

BYTES_PER_VALUE = 8
BYTES_PER_CELL = 32  # calamine holds a sheet as a rectangle, blank cells and all
BLOCK = 2**22
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"([^<>]*)(?<!/)><(?!/)(?:v>(\d{1,9})<)?')


def parquet_sizes(file: BinaryIO) -> Iterator[int]:
    """Part by part, so that the caller can stop at its limit."""
    parquet = pq.ParquetFile(file)
    groups = [parquet.metadata.row_group(number) for number in range(parquet.num_row_groups)]
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    yield sum(
        chunk.total_uncompressed_size + BYTES_PER_VALUE * chunk.num_values for chunk in chunks
    )
    texts = {
        chunk.path_in_schema
        for chunk in chunks
        if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
    }
    # A categorical column keeps each text once in memory too.
    texts -= {field.name for field in parquet.schema_arrow if pa.types.is_dictionary(field.type)}
    coded = pq.ParquetFile(file, metadata=parquet.metadata, read_dictionary=list(texts))
    for number in range(len(groups)):
        for column in coded.read_row_group(number, list(texts)).columns:
            yield sum(map(_decoded_size, column.chunks))


def _decoded_size(values: pa.Array) -> int:
    if isinstance(values, pa.DictionaryArray):
        return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0)
    if isinstance(values, pa.StructArray):
        return sum(map(_decoded_size, values.flatten()))
    return _decoded_size(values.values) if pa.types.is_nested(values.type) else 0


def workbook_sizes(book: zipfile.ZipFile) -> Iterator[int]:
    """Likewise. Of formats other than .xlsx, only the declared size is known."""
    yield sum(member.file_size for member in book.infolist())
    lengths = []
    if (shared := "xl/sharedStrings.xml") in book.namelist():
        lengths = [len(text) for text in book.read(shared).split(b"<si>")[1:]]
    for name in book.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            yield _sheet_size(book, name, lengths)


def _sheet_size(book: zipfile.ZipFile, name: str, shared_lengths: list[int]) -> int:
    columns, rows, texts = set(), set(), 0
    with book.open(name) as sheet:
        while block := sheet.read(BLOCK):  # a cell that two blocks share is missed, and is but one
            for column, row, attributes, value in FILLED_CELL.findall(block):
                columns.add(column)
                rows.add(row)
                if value and b't="s"' in attributes and int(value) < len(shared_lengths):
                    texts += shared_lengths[int(value)]
    area = _span(list(map(_column_number, columns))) * _span(list(map(int, rows)))
    return texts + BYTES_PER_CELL * area


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("@")) for place, letter in enumerate(reversed(letters)))


def _span(numbers: list[int]) -> int:
    return max(numbers) - min(numbers) + 1 if numbers else 0
