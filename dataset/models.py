"""Where a database's pre-fill model is. A store that other machines open carries the file itself."""

from pathlib import Path
from typing import Any

import xxhash
from sqlalchemy import select

from dataset.files import replacing
from dataset.markers import RUN_MODEL
from dataset.records import Database
from dataset.schema import databases
from dataset.store import Store


def model_path(store: Store, database: Database) -> Path | None:
    """A run's folder or a model's file on this machine. None is the bundled model."""
    if not database.model_digest:
        return store.folder / database.model if database.model else None
    file = store.folder / "models" / f"{database.model_digest}.onnx"
    if not file.exists():
        query = select(databases.c.model_file).where(databases.c.model_digest == database.model_digest)
        with store.read() as connection:
            if data := connection.scalar(query):  # none if someone has changed the model since
                with replacing(file) as aside:
                    aside.write_bytes(data)
    return file


def carried(model: Path | None) -> dict[str, Any]:
    """The columns of `schema.databases` with which a store carries this model, or none."""
    data = model and (model / RUN_MODEL if model.is_dir() else model).read_bytes()
    return {"model_file": data, "model_digest": data and xxhash.xxh3_64_hexdigest(data)}
