"""A network, its optimiser and its averaged weights: one step at a time, and to and from a checkpoint."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn

from training.augment import augment
from training.detectors.contract import Recipe, Targets, Trainable
from training.devices import memory_layout, reduced_precision
from training.feed import to_images
from training.muon import Muon

WARM_UP = 0.06
"""The share of the steps over which the learning rate rises. It then falls along a cosine."""
LONGEST_AVERAGE = 2000
"""Steps. Until then, the averaged weights follow about the last ninth of the training so far."""
MOST_GRADIENT = 5.0


class Learner:
    def __init__(self, detector: Trainable, recipe: Recipe, steps: int, device: torch.device) -> None:
        layout = memory_layout(device)
        self.detector = detector.to(device, memory_format=layout).train()  # type: ignore[call-overload]
        self.average = copy.deepcopy(detector).requires_grad_(False).eval()
        self.step = 0
        self._recipe, self._steps, self._device, self._layout = recipe, steps, device, layout
        self._precision = reduced_precision(device)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._precision == torch.float16)
        self._parameters = list(detector.parameters())
        groups = decay_groups(detector, recipe.weight_decay)
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=device.type != "mps")
        exact = self._precision != torch.bfloat16
        self._muon = Muon(detector, torch.float32 if exact else torch.bfloat16) if recipe.muon else None
        self._weights, self._averages = _floats(detector), _floats(self.average)

    def learn(self, pixels: Tensor, targets: Targets) -> Tensor:
        """Take a step, and give its loss without waiting for the device."""
        rate = self._learning_rate()
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        self._optimiser.zero_grad()
        ahead = self._device.type == "cuda"  # only there may the source go before the copy has ended
        loss = self._backward([part.to(self._device, non_blocking=ahead) for part in (pixels, *targets)])
        self._scaler.unscale_(self._optimiser)
        norm = nn.utils.clip_grad_norm_(self._parameters, MOST_GRADIENT)
        if self._muon and (not self._scaler.is_enabled() or norm.isfinite()):  # float16 overflows by design
            self._muon.step(rate * self._recipe.muon, rate * self._recipe.weight_decay)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self.step += 1
        torch._foreach_lerp_(self._averages, self._weights, max(9 / (self.step + 8), 1 / LONGEST_AVERAGE))
        return loss

    def tensors(self) -> dict[str, dict[str, Tensor]]:
        """What a checkpoint must hold, apart from the step."""
        moments = self._optimiser.state_dict()["state"]
        return {
            "detector": self.detector.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": {f"{i}.{name}": value for i in moments for name, value in moments[i].items()},
            "muon": self._muon.momenta if self._muon else {},
        }

    def restore(self, step: int, tensors: dict[str, dict[str, Tensor]]) -> None:
        self.step = step
        self.detector.load_state_dict(tensors["detector"])
        self.average.load_state_dict(tensors["average"])
        state = self._optimiser.state_dict()
        for key, value in tensors.get("optimiser", {}).items():
            index, name = key.split(".")
            laid_out = value.clone(memory_format=self._layout) if value.ndim == 4 else value.clone()
            state["state"].setdefault(int(index), {})[name] = laid_out  # a fused step needs like layouts
        self._optimiser.load_state_dict(state)
        if self._muon:
            for name, momentum in tensors.get("muon", {}).items():
                self._muon.momenta[name].copy_(momentum)

    def _learning_rate(self) -> float:
        along = (self.step + 0.5) / self._steps
        return self._recipe.learning_rate * min(along / WARM_UP, (1 + math.cos(math.pi * along)) / 2)

    def _backward(self, batch: list[Tensor]) -> Tensor:
        images, targets = augment(to_images(batch[0]), Targets(*batch[1:]), self._recipe.augmentation)
        mixed = self._precision is not None
        with torch.autocast(self._device.type, self._precision, mixed, cache_enabled=False):
            loss = self.detector.loss(images.contiguous(memory_format=self._layout), targets)
        self._scaler.scale(loss).backward()
        return loss.detach()


def decay_groups(network: nn.Module, weight_decay: float) -> list[dict[str, Any]]:
    """For an optimiser: kernels decay, and biases and norms do not."""
    return [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0},
    ]


def _floats(network: nn.Module) -> list[Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]
