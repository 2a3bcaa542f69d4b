"""Training ocunet from random weights on rendered eyes alone. This makes the bundled model."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from dataset.boxes import Size
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet, tracked
from training.devices import memory_layout
from training.learner import decay_groups
from training.ocunet import SPEC, Ocunet
from training.onnx_export import export_onnx
from training.render.camera import photograph
from training.render.canvas import Canvas
from training.render.pose import Shots
from training.render.scene import WHITE, render_scenes

LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
REUSE = 8
"""How many times a scene is photographed, on average."""
POOL_BATCHES = 40
"""The scenes of each size wait in a pool of this many batches, where new ones replace the oldest."""
SIZES = tuple(map(SPEC.input_size, [(4, 3), (1, 1), (4, 3), (8, 7), (3, 4)]))
"""Batches take these in turn, since a network learns where the borders of its input are."""
LAYER_WEIGHTS = (1.0, 0.6, 0.6, 0.3)
SHADOW_WEIGHT = 0.5
_MASK_CELL = 2
"""Masks are kept at half resolution. Their fractional cover still places an edge exactly."""


def pretrain(
    out: Path,
    steps: int,
    batch: int,
    device: torch.device,
    seed: int = 0,
    sizes: Sequence[Size] = SIZES,
    progress: Progress = quiet,
) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    on_gpu = device.type == "cuda"
    torch.backends.cudnn.benchmark = on_gpu
    layout = memory_layout(device)
    network = Ocunet().to(device, memory_format=layout)
    optimiser = torch.optim.AdamW(decay_groups(network, WEIGHT_DECAY), fused=on_gpu)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    weights = torch.tensor(LAYER_WEIGHTS, device=device)
    generator = torch.Generator(device).manual_seed(seed)
    sources = [_batches(math.ceil(steps / len(sizes)), batch, size, generator) for size in sizes]
    batches = map(next, islice(cycle(sources), steps))
    for images, masks in tracked(batches, progress, "Training", steps):
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
            logits = network(images.contiguous(memory_format=layout))
        loss = (mask_loss(logits.float(), masks) * weights).sum(1).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        schedule.step()
    if not loss.isfinite():
        raise OcuboxError("The loss stopped being a number: try a larger --batch or another --seed.")
    export_onnx(network, SPEC, out)


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """For each image and layer: pixels, overlap, and the shadows on both axes, from which boxes are read."""
    logits = F.interpolate(logits.contiguous(), masks.shape[2:], mode="bilinear")
    pixels = F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean((2, 3))
    guess = logits.sigmoid()
    dice = (2 * (guess * masks).sum((2, 3)) + 1) / ((guess.square() + masks.square()).sum((2, 3)) + 1)
    loss = 4 * pixels + 1 - dice
    for axis in (2, 3):
        shadow = masks.amax(axis)
        wrong = F.binary_cross_entropy_with_logits(logits.amax(axis), shadow, reduction="none").sum(2)
        loss = loss + SHADOW_WEIGHT * wrong / (shadow.sum(2) + 0.2 * shadow.shape[2])
    return loss


def _batches(
    steps: int, batch: int, size: Size, generator: torch.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    shots, canvas, device = Shots(), Canvas(batch, size, generator), generator.device
    slots = min(POOL_BATCHES, steps)
    width, height = size
    images = torch.empty(slots, batch, 3, height, width, dtype=torch.uint8, device=device)
    masks = images.new_empty(slots, batch, len(LAYER_WEIGHTS), height // _MASK_CELL, width // _MASK_CELL)
    rendered = 0
    for step in range(steps):
        if step % REUSE == 0 or step < slots // REUSE:
            scenes = render_scenes(canvas, shots)
            images[rendered % slots] = (scenes.images / WHITE).sqrt() * 255 + 0.5  # roots keep dark detail
            masks[rendered % slots] = F.avg_pool2d(scenes.masks, _MASK_CELL) * 255 + 0.5
            rendered += 1
        picks = torch.randint(min(rendered, slots) * batch, (batch,), generator=generator, device=device)
        clean, truth = images.flatten(0, 1)[picks], masks.flatten(0, 1)[picks]
        if step % 2:
            clean, truth = clean.flip(3), truth.flip(3)
        yield photograph(canvas, (clean / 255).square_().mul_(WHITE), shots.hardship), truth / 255
