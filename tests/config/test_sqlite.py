import contextlib
from collections import deque

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from assistant.monitoring.models import Sample
from config.sqlite import base
from tests.support.installation import SCALED

pytestmark = pytest.mark.skipif(SCALED, reason="about SQLite")


def write():
    return Sample.objects.create(name="one", labels="{}", value=1)


def commit():
    with transaction.atomic():
        write()


def roll_back():
    with contextlib.suppress(IntegrityError), transaction.atomic():
        write()
        write()


def close_in_a_transaction():
    with transaction.atomic():
        write()
        connection.close()


@pytest.fixture
def other_write(db, race, monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.1)
    return lambda: race(lambda: Sample.objects.create(name="other", labels="{}", value=1))[0]


@pytest.mark.parametrize("turn", [write, commit, roll_back, close_in_a_transaction])
def test_however_a_write_ends_the_next_writer_gets_its_turn(other_write, turn):
    turn()
    assert isinstance(other_write(), Sample)


def test_a_writer_that_waits_too_long_is_told_that_the_database_is_locked(other_write):
    with transaction.atomic():
        refusal = other_write()
    assert (type(refusal), str(refusal)) == (OperationalError, "database is locked")


@pytest.fixture
def idle(transactional_db, monkeypatch):
    monkeypatch.setattr(base, "_idle", kept := deque())
    yield kept
    monkeypatch.setattr(base, "_idle", None)
    for each in kept:
        each.close()


def test_a_server_hands_one_threads_connection_to_the_next(idle, race):
    def used():
        Sample.objects.count()
        return connection.connection

    [first] = race(used)
    assert (race(used), list(idle)) == ([first], [first])


def test_a_connection_with_an_open_transaction_is_handed_to_nobody(idle):
    close_in_a_transaction()
    assert (list(idle), Sample.objects.count()) == ([], 0)
