"""Which of PyTorch's builds fits the machine's NVIDIA driver and card."""

import os
import subprocess
from typing import NamedTuple

import torch


class Card(NamedTuple):
    name: str
    driver: int
    capability: float | None  # None with old drivers, which do not report it


class Build(NamedTuple):
    cuda: str
    oldest_driver: int
    capabilities: tuple[float, float]  # it has kernels for first <= capability < second

    def fits(self, card: Card) -> bool:
        first, beyond = self.capabilities
        has_kernels = card.capability is None or first <= card.capability < beyond
        return has_kernels and card.driver >= self.oldest_driver


RELEASE = "2.13.0"  # BUILDS holds for this release of torch only
# In order of preference. The first is PyPI's.
BUILDS = [
    Build("13.0", 580, (7.5, 13)),
    Build("12.6", 525, (5, 10)),
    Build("12.9", 525, (7.5, 13)),
    Build("13.2", 580, (7.5, 13)),
]


def cards_are_hidden() -> bool:
    """Whether the user hid the GPUs, or Slurm did because the job asked for none."""
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")


def first_card() -> Card | None:
    """Ask nvidia-smi for the first card, since a torch that does not fit it sees no card."""
    if cards_are_hidden():
        return None
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
        try:
            answer = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
            name, driver, *rest = answer.stdout.partition("\n")[0].split(", ")
            return Card(name, int(driver.partition(".")[0]), float(rest[0]) if rest else None)
        except (OSError, subprocess.SubprocessError, ValueError):
            continue
    return None


def _installed_build() -> Build | None:
    return next((build for build in BUILDS if build.cuda == torch.version.cuda), None)


def torch_may_fit(card: Card) -> bool:
    """Whether the installed torch may fit `card`. An unlisted CUDA build is assumed to."""
    installed = _installed_build()
    return installed.fits(card) if installed else torch.version.cuda is not None


def advice(card: Card | None) -> str:
    """What to do about a torch that cannot use `card`."""
    if cards_are_hidden():
        return "CUDA_VISIBLE_DEVICES hides every card. On Slurm, check that the job asks for one."
    if card is None:
        return "nvidia-smi shows no card either. On Slurm, check the GPU partition."
    capability = f" (compute capability {card.capability})" if card.capability else ""
    found = f"The card is {card.name}{capability}, with driver {card.driver}."
    if torch_may_fit(card):
        # Keep the phrase "busy or unavailable". It is CUDA's, and makes the workflow retry the job.
        causes = "the card is busy or unavailable, or a loaded module brings other CUDA libraries."
        if _installed_build():
            return f"{found} This build fits both, so {causes}"
        return f"{found} Check on pytorch.org that this build fits both. If it does, {causes}"
    build = next((build for build in BUILDS if build.fits(card)), None)
    if build is None:
        return f"{found} No build of this torch fits both. Ask for a newer card or driver."
    # Without the tag in the version, pip would keep the build that is installed.
    tag = f"cu{build.cuda.replace('.', '')}"
    return (
        f"{found} Install the build for CUDA {build.cuda}: `pip install torch=={RELEASE}+{tag} "
        f"--index-url https://download.pytorch.org/whl/{tag}`."
    )
