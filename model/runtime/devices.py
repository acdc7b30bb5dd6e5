"""Choose between the GPU and the CPU, without the seconds that loading TensorFlow takes.

Set-up imports this before anything is installed, so it uses the standard library alone.
"""

import os
import subprocess
from dataclasses import dataclass

from cmrc.support.errors import InputError, warn

DEVICES = ("auto", "cpu", "gpu")
# A 12 GB card reports 11.2 GiB, and CUDA itself takes about half a GiB outside any cap.
DEFAULT_GPU_MEMORY = 10.5
_LEAST_DRIVER = 525  # for CUDA 12
_LEAST_CAPABILITY = 6.0  # for TensorFlow's wheels
_ANSWER_SECONDS = 20


@dataclass(frozen=True)
class Card:
    name: str
    number: str  # as CUDA_VISIBLE_DEVICES names it
    problem: str = ""  # why it cannot be used


@dataclass(frozen=True)
class Device:
    card: Card | None = None
    memory: float = DEFAULT_GPU_MEMORY  # the cap on the card, in GiB
    required: bool = False  # the user asked for the GPU, so the CPU will not do

    def __str__(self) -> str:
        return f"the GPU ({self.card.name})" if self.card else "the CPU"

    def give_up(self, problem: str) -> "Device":
        """Go on with the CPU, if that is allowed."""
        if self.required:
            raise InputError(f"--device gpu: {problem} Or use --device cpu.")
        warn(f"{problem} Using the CPU.")
        return CPU


CPU = Device()


def _query(fields: str) -> list[list[str]]:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        listing = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=_ANSWER_SECONDS
        ).stdout
    except (OSError, ValueError, subprocess.SubprocessError):
        return []
    rows = [[cell.strip() for cell in line.split(",")] for line in listing.splitlines()]
    return [row for row in rows if len(row) == len(fields.split(","))]


def _problem(driver: str, capability: str) -> str:
    if capability.replace(".", "", 1).isdecimal() and float(capability) < _LEAST_CAPABILITY:
        return f"has compute capability {capability}, and TensorFlow needs {_LEAST_CAPABILITY}"
    if (major := driver.split(".")[0]).isdecimal() and int(major) < _LEAST_DRIVER:
        return f"has driver {driver}, and CUDA 12 needs {_LEAST_DRIVER} or later"
    return ""


def find_card() -> Card | None:
    """The first usable NVIDIA card that this process may see; failing that, an unusable one."""
    rows = _query("index,uuid,name,driver_version")
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        named = filter(None, visible.replace(" ", "").split(","))
        rows = [row for n in named for row in rows if n == row[0] or row[1].startswith(n)]
    # Asked apart, because the drivers of old cards refuse a query with this field.
    capabilities = dict(_query("index,compute_cap")) if rows else {}
    cards = [
        Card(name, uuid, _problem(driver, capabilities.get(index, "")))
        for index, uuid, name, driver in rows
    ]
    return min(cards, key=lambda card: bool(card.problem), default=None)


def choose_device(wanted: str | None = None, memory: float = DEFAULT_GPU_MEMORY) -> Device:
    """The device to try. `load_keras` has the last word, since the libraries may be missing."""
    wanted = wanted or os.environ.get("CMRC_DEVICE") or "auto"
    if wanted not in DEVICES:
        raise InputError(f"CMRC_DEVICE: is {wanted!r}. Make it one of {', '.join(DEVICES)}.")
    card = None if wanted == "cpu" else find_card()
    device = Device(card, memory, wanted == "gpu")
    if card and card.problem:
        return device.give_up(f"the {card.name} {card.problem}.")
    if device.required and not card:
        return device.give_up("nvidia-smi lists no card. Check it, and CUDA_VISIBLE_DEVICES.")
    return device
