from tests.support.installation import SCALED

# SQLite has no server to close connections or to freeze. Not a skip, which CI counts as a failure.
collect_ignore = [] if SCALED else ["test_closed_connections.py", "test_frozen_servers.py"]
