from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool

from config.postgresql import watchdog


class DatabaseWrapper(base.DatabaseWrapper):
    """Checks each connection that it takes from the pool, in place of CONN_HEALTH_CHECKS.

    The pool's own check sleeps for 1, 2, 4... seconds between two dead connections. After a restart or an idle
    time-out all of them are dead, so the next request would time out before it reached a live one.

    Only a round trip will do, however lately the connection worked: one that is being closed looks open until the
    server's goodbye arrives.
    """

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        for _ in range(self.pool.max_size if self.pool else 0):
            connection = super().get_new_connection(conn_params)
            watchdog.watch(connection)
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.Error:
                connection.close()
                self.pool.putconn(connection)  # The pool opens another in its place.
            else:
                return connection
        connection = super().get_new_connection(conn_params)
        watchdog.watch(connection)
        return connection
