"""Bundled weights, demo images, icons and database layouts."""

from pathlib import Path

FOLDER = Path(__file__).parent
