"""Django's SQLite backend, with a queue for writers and a pool for servers."""
