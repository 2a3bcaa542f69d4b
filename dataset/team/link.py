"""The file that stands for the store in the folder of a project that is on a server. It holds no password."""

import json
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL, make_url

from dataset.errors import OcuboxError, require_extra
from dataset.files import replacing
from dataset.markers import LINK_FILE


class Link(NamedTuple):
    address: str
    project: str
    roots: dict[str, str]
    """Where this machine has a database's images, by the database's id, if not where they were added from."""

    @property
    def url(self) -> URL:
        require_extra("postgres", "psycopg")
        return make_url(self.address)


def read_link(folder: Path) -> Link:
    try:
        return Link(**json.loads((folder / LINK_FILE).read_bytes()))
    except (ValueError, TypeError):
        raise OcuboxError(f"{folder / LINK_FILE} is damaged; delete it and join the project again.") from None


def write_link(folder: Path, link: Link) -> None:
    with replacing(folder / LINK_FILE) as file:
        file.write_text(json.dumps(link._asdict(), indent=1), encoding="utf-8")
