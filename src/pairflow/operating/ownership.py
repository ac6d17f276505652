"""A results folder belongs to one study file, so that two files of one name cannot share it."""

import os
from pathlib import Path

from pairflow.base.errors import InputError
from pairflow.base.files import write_json
from pairflow.base.home import HOME, STUDY_NOTE
from pairflow.base.note_files import read_note
from pairflow.planning.settings import Settings

STUDIES = HOME / "config" / "studies"


def own_results(settings: Settings) -> None:
    """Record the study file as the owner, by several paths, so that one may survive a move."""
    require_own_results(settings)
    file = _study_file(settings)
    places = {
        "from_results": os.path.relpath(file, settings.results.resolve()),
        "absolute": str(file),
        "shipped": file.name if file.parent == STUDIES.resolve() else None,
    }
    write_json(settings.results / STUDY_NOTE, places)


def require_own_results(settings: Settings) -> None:
    """Refuse results that another study file owns. With no owner left, any file may take them."""
    note, file = settings.results / STUDY_NOTE, _study_file(settings)
    if not (places := read_note(note)):
        return
    noted = [
        *([STUDIES / places["shipped"]] if places["shipped"] else []),
        Path(os.path.normpath(settings.results.resolve() / places["from_results"])),
        Path(places["absolute"]),
    ]
    # If the recorded file has another name, these results are a copy, and it does not own them.
    noted = [path for path in noted if path.stem == settings.name]
    owners = list(filter(os.path.isfile, noted))  # unlike Path.is_file, this never raises
    if owners and not any(map(file.samefile, owners)):
        raise InputError(
            f"{settings.results} holds the results of {owners[0]}, and {file} would replace its "
            "tables, report and kept models. Give the second file another name, or another "
            "folder with `--config results=FOLDER`. If both are the same study, "
            f"delete {note}."
        )


def _study_file(settings: Settings) -> Path:
    folder = settings.folder.resolve()
    shipped = folder / f"{settings.config.study}.yaml"
    is_shipped = folder == STUDIES.resolve() and shipped.is_file()
    return shipped if is_shipped else folder / Path(settings.config.study).name
