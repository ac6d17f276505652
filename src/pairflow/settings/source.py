"""How a source of annotations is described."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

from pydantic import BeforeValidator, Field, model_validator

from pairflow.settings.reading import Reading
from pairflow.settings.validation import Strict, parse


class Download(Strict):
    url: Annotated[str, Field(pattern=r"^(https?://|hf://datasets/[^/]+/[^/]+/)")]
    """`https://…`, or `hf://datasets/owner/name[@revision]/path`."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    """The file's checksum. Without one, the file is fetched once, and a later change to it goes
    unnoticed."""

    @property
    def name(self) -> str:
        return PurePosixPath(unquote(urlsplit(self.url).path)).name

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if self.name in ("", ".."):
            raise ValueError(f"{self.url} must end in the name of a file.")
        return self


def as_place(given: Any) -> Any:
    if isinstance(given, str) and "://" in given:
        given = {"url": given}
    return parse(Download, given, "an address") if isinstance(given, dict) else given


Place = Annotated[Download | Path, BeforeValidator(as_place)]


class Source(Reading):
    """Tables of annotations, which are stacked by column name."""

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")] = "own"
    """The source's folder on a mirror. If it names a built-in source, such as `popquorn`, that
    source's settings are the defaults for the other keys."""
    files: Annotated[list[Place], BeforeValidator(lambda f: f if isinstance(f, list) else [f])] = []
    """The paths or addresses of the annotations. By default, the files that `split` names."""
    synthetic: bool = False
    """Use comments that pairflow generates, in place of files."""
    annotators: Place | None = None
    """A table with a row per annotator, which gives characteristics such as age."""
    items: Place | None = None
    """A table with a row per item, which gives its text or other columns."""
    recode: Place | None = None
    """A table that renames and merges levels."""
    labels: dict[str, str] = {}
    """The column of labels for each task, if the task is not named after its column."""
    groups: list[str] = []
    """More columns to group by, beside the demographic ones, if the study has no `groups`."""
    credit: str = ""
    """Whom to credit for the data. The report and the model cards show it."""

    @property
    def is_named_download(self) -> bool:
        return self.name != "own" and all(isinstance(file, Download) for file in self.files)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.files) == self.synthetic:
            raise ValueError("give the `files` that hold the annotations.")
        if self.label:
            raise ValueError("name the column of labels under `tasks`, or in `labels`.")
        if len(set(self.files)) < len(self.files):
            raise ValueError("a file is listed twice, and its annotations would count twice.")
        return self
