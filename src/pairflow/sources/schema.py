"""How a source of annotations is described."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, model_validator

from pairflow.strict import Strict


class Download(Strict):
    url: Annotated[str, Field(pattern=r"^https?://")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

    @property
    def name(self) -> str:
        return PurePosixPath(unquote(urlsplit(self.url).path)).name

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if self.name in ("", ".."):
            raise ValueError(f"{self.url} must end in the name of a file.")
        return self


class Source(Strict):
    """Long tables, one row per annotation, that are stacked by column name."""

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")] = "own"
    files: list[Path] = []
    downloads: list[Download] = []
    synthetic: bool = False  # the project's generated comments, in place of files
    item: str = "item"
    annotator: str = "annotator"
    text: str = "text"
    labels: dict[str, str] = {}  # task → column, where the two differ in name
    positive: list[str] = []
    credit: str = ""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if [bool(self.files), bool(self.downloads), self.synthetic].count(True) != 1:
            raise ValueError("give either `files` or `downloads`.")
        names = [download.name for download in self.downloads] or self.files
        if len(set(names)) < len(names):
            raise ValueError("a file is listed twice, and its annotations would count twice.")
        return self
