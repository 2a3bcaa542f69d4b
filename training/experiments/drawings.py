"""The report's charts and worst cases, as inline SVG."""

import base64
import math
from collections.abc import Sequence
from html import escape
from pathlib import Path

import cv2

from dataset.boxes import Region
from dataset.errors import UnreadableImage
from dataset.groups import group_by
from dataset.images import encode_image, load_image
from training.experiments.tables import Dot
from training.report import series_colour
from training.run import Point
from training.scoring import Case

_PLOT, _LINE, _LETTER = 520, 13, 7
_THUMBNAIL = 320
"""Pixels along the longer side."""


def dot_chart(dots: Sequence[Dot], series: Sequence[str]) -> str:
    """A band for each row, with a dot and its interval for each series."""
    lowest = min(dot.interval[0] if dot.interval else dot.value for dot in dots)
    start, left = min(math.floor(lowest * 10) / 10, 0.9), _LETTER * max(len(dot.row) for dot in dots) + 16

    def x(value: float) -> float:
        return round(left + _PLOT * (value - start) / (1 - start), 1)

    bands, marks, top = [], [], 0
    for number, row in enumerate(group_by(dots, lambda dot: dot.row)):
        height = _LINE * len(row) + 14
        if number % 2 == 0:
            bands.append(f'<rect class="band" y="{top}" width="{left + _PLOT + 20}" height="{height}"/>')
        marks.append(
            f'<text x="{left - 10}" y="{top + height / 2 + 4}" text-anchor="end">{escape(row[0].row)}</text>'
        )
        for place, dot in enumerate(row):
            y, colour = top + 7 + _LINE * (place + 0.5), series_colour(series.index(dot.series))
            if dot.interval:
                marks.append(
                    f'<path d="M{x(dot.interval[0])} {y}H{x(dot.interval[1])}" stroke="{colour}" stroke-width="2"/>'
                )
            title = f"<title>{escape(dot.series)}: {dot.value:.4f}</title>"
            marks.append(f'<circle cx="{x(dot.value)}" cy="{y}" r="4" fill="{colour}">{title}</circle>')
        top += height
    step = 10 if start < 0.5 else 5 if start < 0.8 else 2
    for tick in range(round(start * 100), 101, step):
        bands.append(f'<path class="grid" d="M{x(tick / 100)} 0V{top}"/>')
        bands.append(f'<text x="{x(tick / 100)}" y="{top + 15}" text-anchor="middle">{tick / 100:.2f}</text>')
    return _svg(left + _PLOT + 20, top + 22, bands + marks)


def curve(history: Sequence[Point]) -> str:
    """Validation IoU from 0 to 1, over the epochs."""
    width, height, last = 150, 80, history[-1].epoch or 1
    parts = [f'<rect class="band" x="14" y="4" width="{width}" height="{height}"/>']
    parts += ['<text y="12">1</text>', f'<text y="{height + 4}">0</text>']
    parts.append(f'<text x="{width + 14}" y="{height + 18}" text-anchor="end">epoch {last:.0f}</text>')
    for region in Region:
        points = [
            (14 + width * p.epoch / last, 4 + height * (1 - p.iou[region]))
            for p in history
            if region in p.iou
        ]
        if points:
            path = "L".join(f"{x:.1f} {y:.1f}" for x, y in [points[0], *points])
            parts.append(f'<path class="{region} curve" d="M{path}"/>')
    return _svg(width + 18, height + 22, parts)


def worst_case(case: Case, region: Region, file: Path | None) -> str:
    """The boxes over the image, or with no file over an empty frame."""
    width, height = case.entry.image.size
    parts = [f'<rect class="frame" width="{width}" height="{height}"/>']
    if file and (picture := _thumbnail(file)):
        parts.append(f'<image width="{width}" height="{height}" href="data:image/jpeg;base64,{picture}"/>')
    for mark in case.compared(region):
        x, y, kind = mark.box.x1, mark.box.y1, "label" if mark.origin else "prediction"
        size = f'width="{mark.box.width:.1f}" height="{mark.box.height:.1f}"'
        parts.append(f'<rect class="{region} {kind}" x="{x:.1f}" y="{y:.1f}" {size}/>')
    return f'<svg class="case" viewBox="0 0 {width} {height}">{"".join(parts)}</svg>'


def _thumbnail(file: Path) -> str | None:
    try:
        pixels = load_image(file, _THUMBNAIL).pixels
    except UnreadableImage:
        return None
    scale = min(1, _THUMBNAIL / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return base64.b64encode(
        encode_image(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), ".jpg")
    ).decode()


def _svg(width: float, height: float, parts: Sequence[str]) -> str:
    return f'<svg width="{width}" viewBox="0 0 {width} {height}" role="img">{"".join(parts)}</svg>'
