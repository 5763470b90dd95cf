"""An older version's rows go into that version's tables, and then through the same migrations as in an upgrade."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.apps.registry import Apps
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from approvals.audit import actions as audit


@contextmanager
def atomic() -> Iterator[None]:
    """A transaction that may change tables. SQLite allows that only if foreign keys were switched off before it."""
    with connection.constraint_checks_disabled(), audit.atomic():
        yield
        connection.check_constraints()


@contextmanager
def as_of(migrations: Collection[str]) -> Iterator[Apps]:
    """Take the empty tables back to where only `migrations` were applied, and give the models of that time."""
    executor = MigrationExecutor(connection)
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    later = [(migration, True) for migration, _ in reversed(everything) if str(migration) not in migrations]
    yield executor.migrate([], later).apps
    ContentType.objects.clear_cache()
    if later:
        MigrationExecutor(connection, _check_first).migrate(executor.loader.graph.leaf_nodes())
    call_command("migrate", verbosity=0, interactive=False)  # For what follows a migration, such as new permissions.


def _check_first(step: str, *details: object) -> None:
    """PostgreSQL alters no table whose rows still wait to be checked, and here no commit comes between migrations."""
    if step == "apply_start":
        connection.check_constraints()
