"""From a design to its grid: what each run learns from, and what it is tested on."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import xxhash

from dataset.boxes import REGIONS, Region
from dataset.bulk import no_collection
from dataset.databases import list_databases, usable_name
from dataset.errors import OcuboxError
from dataset.records import Database, Entry, Split
from dataset.releases import moved_since, release_contents
from dataset.store import Store
from dataset.words import counted
from training.catalog import check_settings, find_model
from training.experiments.design import Design
from training.experiments.sides import one_side_each
from training.manifest import model_stem
from training.run import Run, Settings
from training.runs import describe_state, regions_word

_NAME_ROOM = 72


class Scenario(StrEnum):
    TOGETHER = "together"
    APART = "apart"
    INTRA = "intra-sensor"
    INTER = "inter-sensor"
    SENSORS = "sensors combined"
    EVERYTHING = "all databases combined"


class Part(NamedTuple):
    """A database, or one of its several sensors."""

    database: str
    sensor: str | None = None

    def __str__(self) -> str:
        return f"{self.database} {self.sensor}" if self.sensor else self.database


class Cell(NamedTuple):
    """One run of the grid."""

    name: str
    settings: Settings
    source: str
    """What people call its parts together."""
    parts: tuple[Part, ...]
    tests: tuple[tuple[Scenario, Part], ...]


class Plan(NamedTuple):
    design: Design
    databases: dict[str, Database]
    labels: dict[Part, list[Entry]]
    cells: list[Cell]
    notes: list[str]

    def test_labels(self, part: Part) -> list[Entry]:
        return [entry for entry in self.labels[part] if entry.image.split == Split.TEST]


@no_collection()
def make_plan(store: Store, design: Design) -> Plan:
    """On the design's release, or on today's labels while it has none. Nothing is written."""
    databases, labels = _read(store, design)
    design = dataclasses.replace(design, databases=tuple(sorted(databases)))
    notes = [f"{name} has no labels, so it is left out." for name in databases if not labels[name]]
    if design.protocol == "regions":
        parts = {Part(name): found for name, found in labels.items() if found}
        cells = list(_regions_grid(design, parts))
    else:
        parts = _by_sensor(labels, notes)
        cells = list(_sensors_grid(design, parts))
    if not cells:
        raise OcuboxError(
            "None of these databases has a box that these models can learn: label or import some first."
        )
    for settings in {cell.settings for cell in cells}:
        check_settings(settings)
    return Plan(design, databases, parts, _named(design, cells), notes)


def existing_run(store: Store, design: Design, cell: Cell) -> Run | None:
    if not (store.runs / cell.name).exists():
        return None
    run = Run(store.runs / cell.name)
    if design.began is None or run.created < design.began:
        raise OcuboxError(
            f"The run {run.name} is not from this experiment: delete it, or give the experiment another name."
        )
    return run


LISTING = ("Run", "Model", "Trained on", "Regions", "Seed", "State")


def listing(store: Store, plan: Plan) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for cell in plan.cells:
        run, settings = existing_run(store, plan.design, cell), cell.settings
        state = describe_state(run.state()) if run else "To do"
        rows.append(
            (cell.name, settings.model, cell.source, regions_word(settings), str(settings.seed), state)
        )
    return rows


def _read(store: Store, design: Design) -> tuple[dict[str, Database], dict[str, list[Entry]]]:
    frozen, entries = release_contents(store, design.release, design.databases)
    paths = moved_since(store, design.release) if design.release else {}
    today = {database.id: database for database in list_databases(store)}
    databases = {then.name: today.get(then.id, then)._replace(name=then.name) for then in frozen}
    labels: dict[int, list[Entry]] = {database.id: [] for database in frozen}
    for entry in entries:
        if path := paths.get(entry.image.id):
            entry = entry._replace(image=entry.image._replace(path=path))
        if not entry.image.problem:
            labels[entry.image.database_id].append(entry)
    if design.release and entries and not any(entry.image.split for entry in entries):
        raise OcuboxError(
            f"The release {design.release} has no split: make one with `ocubox split`, and then a new release."
        )
    return databases, {database.name: labels[database.id] for database in frozen}


def _by_sensor(labels: dict[str, list[Entry]], notes: list[str]) -> dict[Part, list[Entry]]:
    parts: dict[Part, list[Entry]] = {}
    for name, entries in labels.items():
        sensors = defaultdict(list)
        for entry in entries:
            sensors[entry.image.sensor or "unknown"].append(entry)
        parts |= {
            Part(name, sensor if len(sensors) > 1 else None): sensors[sensor] for sensor in sorted(sensors)
        }
        if unknown := sum(not entry.image.subject for entry in entries):
            notes.append(
                f"{name}: the subject of {counted(unknown, 'image')} is unknown, "
                "so one person may be on both sides there."
            )
    dealt, moved = one_side_each(list(parts.values()))
    if moved and all(entry.image.split for entries in parts.values() for entry in entries):
        notes.append(
            f"{counted(moved, 'subject')} stood on several sides of the split, in one database or under "
            "one name in several. Here each has one side."
        )
    return dict(zip(parts, dealt, strict=True))


def _learnable(model: str, wanted: Sequence[Region], boxed: set[Region]) -> tuple[Region, ...]:
    return tuple(region for region in find_model(model).regions if region in wanted and region in boxed)


def _boxed(entries: Sequence[Entry]) -> set[Region]:
    return {mark.region for entry in entries for mark in entry.marks}


def _regions_grid(design: Design, parts: dict[Part, list[Entry]]) -> Iterator[Cell]:
    """A model or a database that has only one region gets only that run. A stray box makes no second region."""
    for part, entries in parts.items():
        lessons = (entry for entry in entries if entry.image.split in (Split.TRAIN, None))
        boxed = Counter(region for entry in lessons for region in _boxed([entry]))
        for model in design.models:
            enough = {region for region in boxed if boxed[region] >= find_model(model).fewest_images}
            regions = _learnable(model, REGIONS, enough or _boxed(entries))
            choices = [(Scenario.TOGETHER, regions)] if regions == REGIONS else []
            for scenario, chosen in [*choices, *((Scenario.APART, (region,)) for region in regions)]:
                for seed in design.seeds:
                    yield Cell(
                        "", design.settings(model, chosen, seed), str(part), (part,), ((scenario, part),)
                    )


def _sensors_grid(design: Design, labels: dict[Part, list[Entry]]) -> Iterator[Cell]:
    """A sensor is crossed with the others of its database, and databases of one sensor with one another."""
    boxed = {part: _boxed(entries) for part, entries in labels.items()}
    parts = [part for part in labels if not boxed[part].isdisjoint(design.sensor_regions())]
    trainings: list[tuple[str, list[Part], list[tuple[Scenario, Part]]]] = []
    for part in parts:
        kin = [
            other for other in parts if (other.database == part.database if part.sensor else not other.sensor)
        ]
        tests = [(Scenario.INTRA if other == part else Scenario.INTER, other) for other in kin]
        trainings.append((str(part), [part], tests))
    names = list(dict.fromkeys(part.database for part in parts))
    for name in names:
        if len(own := [part for part in parts if part.database == name]) > 1:
            trainings.append((f"{name} all sensors", own, [(Scenario.SENSORS, part) for part in own]))
    if len(names) > 1:
        trainings.append(("all databases", parts, [(Scenario.EVERYTHING, part) for part in parts]))
    for source, own, tests in trainings:
        for model in design.models:
            if regions := _learnable(
                model, design.sensor_regions(), set().union(*map(boxed.__getitem__, own))
            ):
                fit = tuple(test for test in tests if not boxed[test[1]].isdisjoint(regions))
                for seed in design.seeds:
                    yield Cell("", design.settings(model, regions, seed), source, tuple(own), fit)


def _named(design: Design, cells: Sequence[Cell]) -> list[Cell]:
    """A name that is too long, or that might be another's, ends in a digest of what it stands for."""
    sources = Counter(_word(source).casefold() for source, _ in {(cell.source, cell.parts) for cell in cells})
    named = []
    for cell in cells:
        model, seed = cell.settings.model, cell.settings.seed
        words = [design.name, cell.source, model_stem(model), regions_word(cell.settings)]
        name = "-".join(map(_word, words + [f"seed{seed}"] * bool(seed)))
        if len(name) > _NAME_ROOM or sources[_word(cell.source).casefold()] > 1 or ":" in model:
            meaning = repr((words, cell.parts, model, seed)).encode()
            name = f"{name[:_NAME_ROOM]}-{xxhash.xxh32_hexdigest(meaning)[:6]}"
        named.append(cell._replace(name=name))
    return named


def _word(text: str) -> str:
    return usable_name(text).replace(" ", "-")
