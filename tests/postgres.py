"""The PostgreSQL server for tests. OCUBOX_TEST_POSTGRES is its URL, for a user who may create databases."""

import os
import uuid
from contextlib import contextmanager

import pytest
from sqlalchemy import NullPool, create_engine, make_url


def setting(name):
    return os.environ.get(name) or pytest.skip(f"no PostgreSQL server to test on: {name} is not set")


@contextmanager
def empty_database(server="OCUBOX_TEST_POSTGRES"):
    url = make_url(setting(server))
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"), poolclass=NullPool, isolation_level="AUTOCOMMIT"
    )
    name = f"ocubox_{uuid.uuid4().hex}"
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
