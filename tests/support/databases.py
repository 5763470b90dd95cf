"""Empty, migrated databases. Migrating takes seconds, so the result is kept in .cache until a migration changes."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from tests.support.services import postgres_folder

CHECKOUT = Path(__file__).parents[2]
CACHE = CHECKOUT / ".cache" / "tests"
# What decides the result: our migrations, receivers of post_migrate, the list of apps, and the libraries' versions.
PACKAGES = ("approvals", "assistant", "sandbox")
SOURCES = [f"{package}/**/{name}" for package in PACKAGES for name in ("migrations/*.py", "apps.py")]
SOURCES += ["config/settings/*.py", "requirements.lock"]
TEMPLATE = "migrated"


@functools.cache
def _fingerprint():
    digest = hashlib.sha256()
    for path in sorted(path for pattern in SOURCES for path in CHECKOUT.glob(pattern)):
        digest.update(bytes(path.relative_to(CHECKOUT)) + path.read_bytes())
    return digest.hexdigest()[:16]


def _cached(suffix, make):
    """The cached file of this kind. If it is missing or outdated, `make` writes it while other processes wait."""
    path = CACHE / f"{_fingerprint()}.{suffix}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{suffix}-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as folder:
                make(draft := Path(folder) / "draft")
                draft.rename(path)
    return path


def _migrate(url, folder):
    variables = {"DATABASE_URL": url, "REDIS_URL": "", "DEPUTY_DATA_DIR": str(folder), "DEPUTY_ENV_FILE": os.devnull}
    command = [sys.executable, CHECKOUT / "manage.py", "migrate"]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert not result.returncode, f"deputy migrate failed:\n{result.stdout}{result.stderr}"


def make_sqlite(path):
    shutil.copy(_cached("sqlite3", lambda draft: _migrate(f"sqlite:///{draft}", draft.parent)), path)


def make_postgres(server, name):
    """Make a database on the server that this URL leads to, and give its own URL."""
    _make_template(server)
    return _create(server, name, TEMPLATE)


def _create(server, name, template="template1"):
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{server.rpartition('/')[0]}/{name}"


@functools.cache
def _make_template(server):
    def dump(draft):
        _migrate(url := _create(server, "dumped"), draft.parent)
        subprocess.run([postgres_folder() / "pg_dump", "--file", draft, url], check=True)

    load = [postgres_folder() / "psql", "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--file", _cached("sql", dump)]
    subprocess.run([*load, _create(server, TEMPLATE)], check=True, stdout=subprocess.DEVNULL)
