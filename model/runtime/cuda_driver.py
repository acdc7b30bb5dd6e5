"""Ask NVIDIA's driver which cards CUDA sees, and in what order.

nvidia-smi cannot say: it orders cards differently, and knows nothing of CUDA_VISIBLE_DEVICES.
The driver is started in a child process, since it reads that variable only once, and may hang.
This file is that process too, so it uses the standard library alone.
"""

import json
import shutil
import subprocess
import sys
from typing import NamedTuple

_ANSWER_SECONDS = 30
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute in cuda.h


class VisibleCard(NamedTuple):
    name: str
    capability: tuple[int, int]
    cuda: tuple[int, int]  # the newest version that its driver supports


def has_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def visible_cards() -> list[VisibleCard]:
    if not has_driver():
        return []
    command = [sys.executable, "-I", "-S", __file__]
    try:
        listing = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_ANSWER_SECONDS,
        )
        rows = json.loads(listing.stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        return []
    return [VisibleCard(name, tuple(capability), tuple(cuda)) for name, capability, cuda in rows]


def _ask_driver() -> list[VisibleCard]:
    import ctypes

    driver = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        if status := getattr(driver, function)(*arguments):
            raise OSError(f"{function} returned {status}")

    def number(function: str, *arguments: int) -> int:
        result = ctypes.c_int()
        call(function, ctypes.byref(result), *arguments)
        return result.value

    call("cuInit", 0)
    cuda = divmod(number("cuDriverGetVersion") // 10, 100)  # 12050 is 12.5
    cards = []
    for ordinal in range(number("cuDeviceGetCount")):
        device, name = number("cuDeviceGet", ordinal), ctypes.create_string_buffer(256)
        call("cuDeviceGetName", name, len(name), device)
        major = number("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
        minor = number("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
        cards.append(VisibleCard(name.value.decode(errors="replace"), (major, minor), cuda))
    return cards


if __name__ == "__main__":
    print(json.dumps(_ask_driver()))
