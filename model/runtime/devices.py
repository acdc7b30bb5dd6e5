"""Choose between the GPU and the CPU, without the seconds that loading TensorFlow takes."""

import os
from dataclasses import dataclass

from cmrc.model.runtime.cuda_driver import VisibleCard, visible_cards
from cmrc.support.errors import InputError, warn

DEVICES = ("auto", "cpu", "gpu")
# A 12 GB card reports 11.2 GiB, and CUDA itself takes about half a GiB outside any cap.
DEFAULT_GPU_MEMORY = 10.5
_LEAST_CAPABILITY = (6, 0)  # for TensorFlow's wheels
# From here up, the driver compiles their kernels from the PTX of CUDA 12.5.
_PTX_CAPABILITY = (9, 0)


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


def _problem(card: VisibleCard) -> str:
    def dotted(version: tuple[int, int]) -> str:
        return f"{version[0]}.{version[1]}"

    if card.capability < _LEAST_CAPABILITY:
        found, least = dotted(card.capability), dotted(_LEAST_CAPABILITY)
        return f"has compute capability {found}, and TensorFlow needs {least}"
    from_ptx = card.capability >= _PTX_CAPABILITY and os.environ.get("KERAS_BACKEND") != "torch"
    cuda, driver = ((12, 5), "555.42") if from_ptx else ((12, 0), "525")
    if card.cuda < cuda:
        return (
            f"has a driver for CUDA {dotted(card.cuda)}, and needs one for {dotted(cuda)}: "
            f"{driver} or later"
        )
    return ""


def _number(ordinal: int, count: int) -> str:
    """What CUDA_VISIBLE_DEVICES must be to leave only this one of the visible cards."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    if named is None:
        return str(ordinal)
    # CUDA numbers cards in the list's order. Of several MIG instances it may show only one.
    return named if count == 1 else named.split(",")[ordinal].strip()


def find_card() -> Card | None:
    """The first usable NVIDIA card that this process may see; failing that, an unusable one."""
    visible = visible_cards()
    cards = [
        Card(card.name, _number(ordinal, len(visible)), _problem(card))
        for ordinal, card in enumerate(visible)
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
        return device.give_up("CUDA sees no card. Check nvidia-smi and CUDA_VISIBLE_DEVICES.")
    return device
