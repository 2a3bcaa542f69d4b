"""The store's tables as they are today. Every change here needs a migration."""

from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    FromClause,
    Index,
    Integer,
    Label,
    LargeBinary,
    MetaData,
    Subquery,
    Table,
    Text,
    UniqueConstraint,
    false,
    literal_column,
    select,
    text,
    true,
)

metadata = MetaData()


def _image_facts() -> list[Column]:
    """A release copies these from `images`."""
    return [
        Column("path", Text, nullable=False),
        Column("width", Integer, nullable=False),
        Column("height", Integer, nullable=False),
        Column("hash", Text, nullable=False),
        Column("subject", Text),
        Column("side", Text),
        Column("sensor", Text),
        Column("spectrum", Text),
        Column("split", Text),
        Column("problem", Text),
    ]


settings = Table(
    "settings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

databases = Table(
    "databases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("root", Text, nullable=False),
    Column("regions", Integer, nullable=False),
    Column("layout", Text),
    Column("spectrum", Text),
    Column("style", Text, nullable=False),
    Column("model", Text),
    Column("learning", JSON, nullable=False),
    # The model's file, in a store that is opened where its path leads nowhere: a hand-out, or a server.
    Column("model_digest", Text),
    Column("model_file", LargeBinary),
    sqlite_autoincrement=True,
)

images = Table(
    "images",
    metadata,
    # Never reused, so that a hand-out can name an image by it.
    Column("id", Integer, primary_key=True),
    Column("database_id", ForeignKey("databases.id", ondelete="CASCADE"), nullable=False),
    *_image_facts(),
    # The file's size, time and inode when it was last read: if they are the same, it is not read again.
    Column("stamp", Text, nullable=False),
    # What the image's revisions say, kept here for speed and rewritten whenever one is added.
    Column("state", Text, nullable=False, server_default="todo"),
    Column("marks", Text, nullable=False, server_default="[]"),
    Column("regions", Integer, nullable=False, server_default="0"),
    Column("author", Text),
    Column("origin", Text),
    Column("drafted", Boolean, nullable=False, server_default=false()),
    Column("flagged", Boolean, nullable=False, server_default=false()),
    Column("wants_opinion", Boolean, nullable=False, server_default=false()),
    # It is open, drafted or wants an opinion: one indexed test finds the next of a million.
    Column("waits", Boolean, nullable=False, server_default=true()),
    # The latest proposal, as the model made it.
    Column("proposal", Text),
    Column("confidence", Double),
    Column("model", Text),
    UniqueConstraint("database_id", "path"),
    Index("images_by_database", "database_id", "id"),
    # Each has a filter's images in order within each database, so `entries.page` reads no further than its page.
    # On a server they lack the database, since PostgreSQL would not merge several databases' runs of ids.
    Index("images_by_state", "state", "database_id", "id"),
    Index("images_waiting", "waits", "database_id", "id"),
    # Each holds only the few images that its filter finds. SQLite uses one if a query has its very words.
    # The migrations narrow them on a server too. To say so here would load its dialect at every start.
    Index("images_drafted", "drafted", "database_id", "id", sqlite_where=text("drafted = 1")),
    Index("images_flagged", "flagged", "database_id", "id", sqlite_where=text("flagged = 1")),
    Index("images_asking", "wants_opinion", "database_id", "id", sqlite_where=text("wants_opinion = 1")),
    Index("images_unreadable", "id", sqlite_where=text("problem IS NOT NULL")),
    Index("images_by_author", "author", "database_id", "id", sqlite_where=text("author IS NOT NULL")),
    Index("images_by_origin", "origin", "database_id", "id", sqlite_where=text("origin IS NOT NULL")),
    Index("images_to_count", "database_id", "state", "drafted", "flagged", "problem").ddl_if(
        dialect="postgresql"
    ),
    sqlite_autoincrement=True,
)

revisions = Table(
    "revisions",
    metadata,
    # The order of arrival in this store, which has parents before their children.
    Column("position", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("image_id", ForeignKey("images.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("image_hash", Text, nullable=False),
    Column("parents", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("marks", Text, nullable=False),
    Column("regions", Integer, nullable=False),
    Column("blind", Boolean, nullable=False),
    Column("undoes", Text),
    Column("note", Text, nullable=False),
    Index("revisions_blind", "position", sqlite_where=text("blind = 1")),
)

# Who has an image to themselves: until a time by the server's clock for a lease, with no end for a hand-out.
holds = Table(
    "holds",
    metadata,
    Column("image_id", ForeignKey("images.id", ondelete="CASCADE"), primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", DateTime(timezone=True)),
)

releases = Table(
    "releases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("time", Double, nullable=False),
    Column("databases", JSON, nullable=False),
)

# Copies of labelled rows of `images`. They outlive the removal of a database, so they have no key to it.
released = Table(
    "released",
    metadata,
    Column("release_id", ForeignKey("releases.id", ondelete="CASCADE"), primary_key=True),
    Column("id", Integer, primary_key=True),
    Column("database_id", Integer, nullable=False),
    *_image_facts(),
    Column("state", Text, nullable=False),
    Column("marks", Text, nullable=False),
    Column("regions", Integer, nullable=False),
)

# Digests of forgotten subjects and of their images' contents, so that adding a folder does not bring them back.
forgotten = Table("forgotten", metadata, Column("digest", Text, primary_key=True))

caches = MetaData()
"""Tables that only SQLite has. They can be worked out again, so they are never copied to another store. Triggers on
`images` keep them true: a migration that rebuilds that table loses those, and must make them again."""

BLOCK = 1024
"""Block n is the images whose id // BLOCK is n. The triggers on `images` have this number too."""

# For `search`.
block_names = Table(
    "block_names",
    caches,
    Column("block", Integer, primary_key=True),
    Column("outline", LargeBinary, nullable=False),
    Column("names", LargeBinary, nullable=False),
    Index("block_outlines", "block", "outline"),  # to read them without the texts between
)


class Count(NamedTuple):
    """How many images have each combination of some values."""

    kept: Table
    """In SQLite: a row for each combination, with its `total`."""
    each: Subquery
    """The same columns, with a row for each image."""

    def source(self, on_server: bool) -> FromClause:
        return self.each if on_server else self.kept


def _count(name: str, *keys: Column[Any] | Label[Any]) -> Count:
    kept = Table(
        name,
        caches,
        *(Column(key.name, key.type) for key in keys),
        Column("total", Integer, nullable=False),
        Index(f"{name}_by_key", *(key.name for key in keys)),
    )
    return Count(kept, select(*keys, literal_column("1", Integer).label("total")).subquery())


_was_read = (images.c.hash != "").label("was_read")
kinds = _count(
    "kinds",
    *images.c["database_id", "state", "regions", "author", "origin", "drafted", "flagged", "wants_opinion"],
    *images.c["waits", "split", "sensor", "problem", "model"],
    _was_read,
    images.c.subject.is_not(None).label("has_subject"),
)
subjects = _count("subjects", images.c.database_id, _was_read, images.c.subject)
