"""Name a file format that pairflow does not read, and the way to one that it does."""

import io
import re
from itertools import islice

from pairflow.base.errors import InputError

UNPACK = "Unpack it, and name the table. Only gzip, and a ZIP of one file, are read as they are."
COPY = "Copy the table into a spreadsheet, and save it as CSV."
DOWNLOAD = "Download the table as CSV."
WORD = f"a Word document. {COPY}"


def _by_pandas(reader: str) -> str:
    return f"Save it as CSV, as with pandas.{reader}(path).to_csv('table.csv', index=False)."


# By how the file starts. No pattern may fit the header of a table.
STARTS = {
    r"\$FL[23](@\(#\)|.*\x00)": f"an SPSS file. {_by_pandas('read_spss')}",
    r"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": f"a Stata file. {_by_pandas('read_stata')}",
    r"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": f"a SAS file. {_by_pandas('read_sas')}",
    r"RD[ABX][23]\n[ABX]\n|[XB]\n[\x00-\x03]{4}|A\n[23]\n\d{6}\n\d{6}\n": (
        "R data (.rds or .RData). Load it in R, and save it with write.csv."
    ),
    r"ARROW1\x00|FEA1\x00": f"an Arrow or Feather file. {_by_pandas('read_feather')}",
    r"\xff{4}..\x00\x00": (
        "an Arrow stream, as `datasets` saves. Load it, and save it with to_parquet."
    ),
    r"\x80[\x02-\x05]": "a Python pickle, which can run code. Ask its maker for CSV or Parquet.",
    r"\x93NUMPY": "a NumPy array. Save it as CSV, with a header.",
    r"\x89HDF\r\n": f"an HDF5 file. {_by_pandas('read_hdf')}",
    r"SQLite format 3\x00": "an SQLite database. Export one table as CSV.",
    r"%PDF-\d": f"a PDF. {COPY}",
    r"\{\\rtf1": f"rich text (RTF). {COPY}",
    r"BZh\d1AY&SY": f"packed with bzip2. {UNPACK}",
    r"\xfd7zXZ\x00": f"packed with xz. {UNPACK}",
    r"\x28\xb5\x2f\xfd": f"packed with zstd. {UNPACK}",
    r"\x1f\x8b": f"a gzip within another archive. {UNPACK}",
    r"7z\xbc\xaf\x27\x1c": f"a 7z archive. {UNPACK}",
    r"Rar!\x1a\x07": f"a RAR archive. {UNPACK}",
    r".{257}ustar(\x00|  \x00)": f"a tar archive. {UNPACK}",
    r"version https://git-lfs\.github\.com/spec/": (
        "a Git LFS pointer, in place of the data. Fetch that with `git lfs pull`."
    ),
    r"(?i:\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*<(!doctype html|html|table)[\s>])": (
        "a web page (HTML). Download the raw file, or copy its table into a CSV file."
    ),
    r"\s*<(\?xml\s|[\w:]+\s[^>]*xmlns).*?(?i:sdmx)": f"SDMX, a form of XML. {DOWNLOAD}",
    r"\s*<(\?xml\s|[\w:]+\s[^>]*xmlns|[\w:]+>[ \r\n]*<\w+[\s>].*</)": (
        "XML. Download or export the table as CSV or JSON."
    ),
    r'\s*(CHARSET|AXIS-VERSION|CODEPAGE|MATRIX)\s*=\s*"': f"a PC-Axis file (.px). {DOWNLOAD}",
}
TELLING_LENGTH = 2048

# What stands above JSON. JSON within a quoted cell of a CSV file has its quotes doubled, and a
# title needs more proof than a comment does, since it could be the header of one column.
_COMMENT = r"(?:(?:#|//|/\*).*)?\n"
_FENCE = r"(?:.*\n){0,20}?(?:```|~~~).*\n"
_TITLE = r'[^"\n,;|\t]*\n'
_OPENING = r'\s*(?:\{|\[\s*[\[{])\s*"\w'
_RECORD = r'\{ *"[^"]+" *:(?>.*?, *"[^"]+" *:).*\}\s*\n'
ABOVE_JSON = re.compile(
    rf"(?:{_COMMENT})*(?:{_FENCE})?(?={_OPENING})|(?:{_TITLE}){{1,20}}(?={_RECORD})"
)


def refuse_unread_format(top: str) -> None:
    """`top` is the start of the file, as text or as its bytes in Latin-1."""
    for pattern, verdict in STARTS.items():
        if re.match(pattern, top[:TELLING_LENGTH], re.DOTALL):
            raise InputError(f"it is {verdict}")


def refuse_json_below_text(top: str) -> None:
    lines = islice(io.StringIO(top, newline=None), 100)
    if above := ABOVE_JSON.match("".join(lines) + "\n"):
        raise InputError(
            f"its JSON starts below line {len(above[0].splitlines())}. Delete the comments, code "
            "fences and any other text around the JSON."
        )
