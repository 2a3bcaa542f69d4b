"""Keeping two volunteers on a server from getting the same image. A lease runs out by the server's clock."""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import delete, func, literal, select

from dataset.entries import HELD
from dataset.schema import holds, images
from dataset.store import Store

LEASE = timedelta(minutes=5)


def take(store: Store, volunteer: str, image_ids: Iterable[int]) -> set[int]:
    """Take or renew leases, and return the ids that the volunteer may work on. Without a server, that is all."""
    wanted = set(image_ids)
    if not store.on_server or not wanted:
        return wanted
    from sqlalchemy.dialects.postgresql import insert  # slow to import, and most projects never need it

    # In the order of their ids, so that two volunteers never wait for each other's rows.
    rows = select(images.c.id, literal(volunteer), func.now() + LEASE).where(images.c.id.in_(wanted))
    new = insert(holds).from_select(["image_id", "holder", "until"], rows.order_by(images.c.id))
    own_lease = (holds.c.holder == volunteer) & holds.c.until.is_not(None)
    taken = {"holder": new.excluded.holder, "until": new.excluded.until}
    ours = select(holds.c.image_id).where(holds.c.image_id.in_(wanted), holds.c.holder == volunteer)
    with store.write_at_once() as connection:
        connection.execute(
            new.on_conflict_do_update(index_elements=["image_id"], set_=taken, where=own_lease | ~HELD)
        )
        return set(connection.scalars(ours))


def give_back(store: Store, volunteer: str) -> None:
    if store.on_server:
        with store.write_at_once() as connection:
            connection.execute(delete(holds).where(holds.c.holder == volunteer, holds.c.until.is_not(None)))
