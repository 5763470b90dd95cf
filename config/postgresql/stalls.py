"""Making PostgreSQL end the transaction of a server process that is frozen, as its locks would stop all the others."""

from typing import Any
from weakref import WeakSet

from django.conf import settings

LEAST_SECONDS = 10

_limited: WeakSet[Any] = WeakSet()


def limit(connection: Any, **signal: Any) -> None:
    """For `connection_created`, which comes each time that a connection is taken from the pool.

    Only servers use it: a command, such as a backup, may rightly pause inside a transaction.
    """
    if connection.vendor == "postgresql" and connection.connection not in _limited:
        seconds = max(settings.DEPUTY_LEASE_SECONDS, LEAST_SECONDS)
        with connection.cursor() as cursor:
            cursor.execute("SELECT set_config('idle_in_transaction_session_timeout', %s, false)", [f"{seconds}s"])
        _limited.add(connection.connection)
