"""Which device trains, and in what precision. Run as a program, it lists the usable ones."""

import os
import platform
import re

import torch

from dataset.errors import OcuboxError
from dataset.parallel import usable_cores
from dataset.words import counted


def usable_devices() -> list[torch.device]:
    """The best first, and the CPU last."""
    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    gpus = [f"cuda:{index}" for index in cards if _has_kernels(index)]
    kept_off = os.environ.get("CUDA_VISIBLE_DEVICES") == "-1"  # which is how the queue asks for the CPU
    apple = ["mps"] if torch.backends.mps.is_available() and not kept_off else []
    return [torch.device(name) for name in (*gpus, *apple, "cpu")]


def _has_kernels(index: int) -> bool:
    """PyTorch also lists a card that is older than any it was built for, and then fails at the first step."""
    built = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))  # none on AMD's cards
    major, minor = torch.cuda.get_device_capability(index)
    return 10 * major + minor >= min(map(int, built), default=0)


def choose_device(name: str) -> torch.device:
    usable = usable_devices()
    device = usable[0] if name == "auto" else torch.device("cuda:0" if name == "cuda" else name)
    if device not in usable:
        raise OcuboxError(f"PyTorch finds no device '{name}' on this machine: use the device 'auto'.")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        return f"{card.name}, {card.total_memory / 2**30:.0f} GB (CUDA)"
    if device.type == "mps":
        return "Apple GPU (MPS)"
    return f"CPU, {counted(usable_cores(), 'core')} ({platform.machine()})"


def reduced_precision(device: torch.device) -> torch.dtype | None:
    """The type for mixed precision, or None to train in float32 throughout."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "mps":
        return None
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None  # emulated, it is slower


def memory_layout(device: torch.device) -> torch.memory_format:
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


if __name__ == "__main__":
    for usable in usable_devices():
        print(f"{usable}\t{describe_device(usable)}")
