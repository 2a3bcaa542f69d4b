"""Which device trains, and in what precision. Run as a program, it lists the usable ones."""

import platform

import psutil
import torch

from dataset.errors import OcuboxError


def usable_devices() -> list[torch.device]:
    """The best first, and the CPU last."""
    gpus = (
        [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    )
    apple = ["mps"] if torch.backends.mps.is_available() else []
    return [torch.device(name) for name in (*gpus, *apple, "cpu")]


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
    return f"CPU, {psutil.cpu_count()} cores ({platform.machine()})"


def reduced_precision(device: torch.device) -> torch.dtype | None:
    """The type for mixed precision, or None to train in float32 throughout."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "mps":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None  # emulated, it is slower


if __name__ == "__main__":
    for usable in usable_devices():
        print(f"{usable}\t{describe_device(usable)}")
