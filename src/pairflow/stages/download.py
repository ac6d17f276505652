"""Fetch a source's files and check them against their pinned checksums."""

import logging
import shutil
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

import pooch
import requests
from huggingface_hub import get_token, hf_hub_url

from pairflow.base.access import denial, hub_advice
from pairflow.base.errors import InputError
from pairflow.base.files import sha256, whole_folder
from pairflow.settings.source import Download

BY_HAND = Path("data")  # where users put files that the workflow cannot fetch
TIMEOUT_SECONDS = 30
RETRIES = 2


def download(output: Path, source: str, files: list[Download], mirror: str | None) -> None:
    """Try the mirror, then the folder `data`, then the public address."""
    pooch.get_logger().setLevel(logging.WARNING)
    with whole_folder(output) as folder:
        missing = []
        for file in files:
            by_hand = (BY_HAND / source / file.name).absolute()
            places = [_in_mirror(mirror, source, file.name)] if mirror else []
            places += [by_hand, file.url] if by_hand.exists() else [file.url]
            faults: list[str] = []
            for place in places:
                try:
                    if (fault := _fetch(file, place, folder)) is None:
                        break
                except DeniedError as error:
                    if place == file.url:
                        advice = _how_to_get_in(file.url, str(error), by_hand)
                        raise InputError(advice + "".join(faults)) from None
                    fault = f"access was denied ({error})"
                faults.append(f"\n    tried {place}: {fault}")
            else:
                missing.append(f"\n  save {file.url}\n    as {by_hand}" + "".join(faults))
        if missing:
            raise InputError(
                f"Could not get the files of {source}. Set `mirror` to a folder or URL that "
                f"holds {source}/<file>, or fetch them on a machine with a network:"
                + "".join(missing)
            )


def _how_to_get_in(address: str, status: str, by_hand: Path) -> str:
    advice = "Log in with a browser, accept any terms, and"
    if address.startswith("hf://"):
        advice = f"{hub_advice(_on_the_hub(address)[0].partition('/resolve/')[0])} Or"
    return f"Access to {address} was denied ({status}). {advice} save the file as {by_hand}."


def _in_mirror(mirror: str, source: str, name: str) -> str | Path:
    if mirror.startswith(("http://", "https://")):
        return f"{mirror.rstrip('/')}/{quote(source)}/{quote(name)}"
    return Path(mirror.removeprefix("file://")).expanduser() / source / name


def _on_the_hub(address: str) -> tuple[str, dict[str, str]]:
    """The URL of hf://datasets/owner/name[@revision]/path, and the user's token if there is one."""
    owner, repository, path = address.removeprefix("hf://datasets/").split("/", 2)
    name, _, revision = repository.partition("@")
    url = hf_hub_url(
        f"{owner}/{name}", path, repo_type="dataset", revision=unquote(revision) or None
    )
    return url, {"Authorization": f"Bearer {token}"} if (token := get_token()) else {}


class DeniedError(Exception):
    """The server requires a login or accepted terms. pooch does not retry this type of error."""


def _get(url: str, output: str, fetcher: pooch.Pooch, headers: dict[str, str]) -> None:
    try:
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, headers=headers)(url, output, fetcher)
    except requests.HTTPError as error:
        if status := denial(error):
            raise DeniedError(status) from error
        raise


def _fetch(file: Download, place: str | Path, folder: Path) -> str | None:
    """Copy or download `file` into `folder`. Returns None on success, or else the reason."""
    wrong_bytes = f"its SHA-256 is not {file.sha256}"
    if isinstance(place, Path):
        if not place.is_file():
            return "no such file"
        if file.sha256 and sha256(place) != file.sha256:
            return wrong_bytes
        shutil.copyfile(place, folder / file.name)
        return None
    url, headers = _on_the_hub(place) if place.startswith("hf://") else (place, {})
    registry, urls = {file.name: file.sha256}, {file.name: url}
    try:
        pooch.Pooch(folder, "", registry, urls, RETRIES).fetch(
            file.name, downloader=partial(_get, headers=headers)
        )
    except requests.HTTPError as error:
        return str(error).partition(" for url")[0]
    except requests.Timeout:
        return f"no answer in {TIMEOUT_SECONDS} s"
    except requests.RequestException as error:
        return f"the connection failed ({type(error).__name__})"
    except ValueError:
        return wrong_bytes
    return None
