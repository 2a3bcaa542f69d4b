"""Reading a server's address, and keeping its password in the user's own PostgreSQL password file."""

import os
import re
import sys
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from sqlalchemy import URL

from dataset.errors import OcuboxError, require_extra


def parse_address(text: str) -> URL:
    """The message never repeats the text, which may hold a password."""
    require_extra("postgres", "psycopg")
    try:
        parts = urlsplit(text.strip())
        port, name = parts.port, unquote(parts.path.removeprefix("/"))
        if parts.scheme.partition("+")[0] not in ("postgresql", "postgres") or not name:
            raise ValueError
        if "@" in parts.path + parts.query + parts.fragment:  # the rest of a password with / ? or # in it
            raise ValueError
    except ValueError:
        raise OcuboxError(
            "That is no server's address; write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with %2F, %3F and %23 for any / ? and # in the password."
        ) from None
    options = dict(parse_qsl(parts.query))
    password = options.pop("password", unquote(parts.password or ""))
    if "sslpassword" in options:
        raise OcuboxError("A project's files hold no password; put sslpassword in a PostgreSQL service file.")
    user = unquote(parts.username or "")
    return URL.create("postgresql", user or None, password or None, parts.hostname, port, name, options)


def without_password(url: URL) -> str:
    return url._replace(password=None).render_as_string()


def remember_password(url: URL) -> Path | None:
    """Where it was written, if the address has one. PostgreSQL's client reads it from there."""
    if not url.password:
        return None
    fields = (url.host or "localhost", url.port or 5432, url.database, url.username or "*", url.password)
    *key, password = (re.sub(r"([\\:])", r"\\\1", str(field)) for field in fields)
    start = f"{':'.join(key)}:".encode()
    file = _password_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(0o600)
    file.chmod(0o600)  # the client ignores a file that others can read
    others = [line for line in file.read_bytes().splitlines() if not line.startswith(start)]
    file.write_bytes(b"\n".join([start + password.encode(), *others, b""]))  # the first line that fits counts
    return file


def _password_file() -> Path:
    if named := os.environ.get("PGPASSFILE"):
        return Path(named)
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"], "postgresql", "pgpass.conf")
    return Path.home() / ".pgpass"
