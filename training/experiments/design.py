"""What an experiment is to do, kept in its folder so that running it again goes on with the same work."""

import dataclasses
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from dataset.boxes import Region, parse_regions
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.releases import create_release, list_releases
from dataset.store import Store
from training.catalog import find_model
from training.experiments import PROTOCOLS, experiments_folder
from training.manifest import anchored, check_name, split_the_rest
from training.run import Settings
from training.runs import is_neural

_FILE = "experiment.json"
_OPEN = ("models", "seeds", "device")
"""What may differ the next time. The rest would make finished runs unfit to compare with new ones."""


@dataclass(frozen=True)
class Design:
    name: str
    protocol: str
    models: tuple[str, ...]
    databases: tuple[str, ...] = ()
    seeds: tuple[int, ...] = (0,)
    release: str | None = None
    regions: str = "iris"
    """What the sensors protocol learns."""
    epochs: int | None = None
    size: int | None = None
    batch: int | None = None
    pretrained: bool = False
    masks: str | None = None
    device: str = "auto"
    began: float | None = None

    def folder(self, store: Store) -> Path:
        return experiments_folder(store) / self.name

    def sensor_regions(self) -> tuple[Region, ...]:
        return parse_regions(self.regions)

    def settings(self, model: str, regions: tuple[Region, ...], seed: int) -> Settings:
        """Each model gets the options that it has a use for."""
        kind = find_model(model)
        settings = Settings(
            model,
            regions,
            seed=seed,
            pretrained=self.pretrained and kind.can_be_pretrained,
            masks=self.masks if kind.needs_masks else None,
        )
        if is_neural(model):
            tuning: dict[str, Any] = {
                key: getattr(self, key) for key in ("epochs", "size", "batch", "device")
            }
            settings = dataclasses.replace(settings, **tuning)
        return anchored(settings)


def draft_design(store: Store, protocol: str, name: str, given: Mapping[str, Any]) -> Design:
    """From the options given and, if the experiment has begun before, its own. Nothing is written."""
    check_name(name, "an experiment")
    if protocol == "regions" and "regions" in given:
        raise OcuboxError("The regions protocol tries every choice of regions: leave --regions out.")
    lists = {key: tuple(dict.fromkeys(given[key])) for key in ("models", "seeds") if key in given}
    given = {**given, **lists, "protocol": protocol}
    if "databases" in given:
        given["databases"] = tuple(sorted(set(given["databases"])))
    before = next((old for old in list_designs(store) if old.name.casefold() == name.casefold()), None)
    if before is None:
        return dataclasses.replace(Design(name, protocol, PROTOCOLS[protocol]), **given)
    if changed := [key for key in given if key not in _OPEN and given[key] != getattr(before, key)]:
        raise OcuboxError(
            f"The experiment {before.name} began with another choice of {changed[0]}: "
            "keep to that to go on with it, or give this one another name."
        )
    return dataclasses.replace(before, **given)


def begin(store: Store, design: Design) -> tuple[Design, list[str]]:
    """Keep the design. Unless it names a release, today's labels and split are frozen as one, so that every run
    and score rests on the same. Also returns what was done to the project."""
    news = []
    if design.release is None:
        with store.write():
            news += split_the_rest(store, list_databases(store, design.databases))
            taken = {release.name for release in list_releases(store)}
            names = (f"experiment-{design.name}" + f"-{number}" * (number > 1) for number in count(1))
            release = create_release(store, next(name for name in names if name not in taken)).name
        news.append(f"Froze the labels and the split as the release {release}.")
        design = dataclasses.replace(design, release=release)
    design = dataclasses.replace(design, began=design.began or time.time())
    with replacing(design.folder(store) / _FILE) as aside:
        aside.write_text(json.dumps(dataclasses.asdict(design), indent=1), "utf-8")
    return design, news


def list_designs(store: Store) -> list[Design]:
    designs = []
    for file in sorted(experiments_folder(store).glob(f"*/{_FILE}")):
        try:
            stored = json.loads(file.read_bytes()) | {"name": file.parent.name}
            stored |= {key: tuple(value) for key, value in stored.items() if isinstance(value, list)}
            designs.append(Design(**stored))
        except (ValueError, TypeError):
            raise OcuboxError(
                f"{file} is damaged, or from a newer Ocubox: delete its folder, or upgrade."
            ) from None
    return designs
