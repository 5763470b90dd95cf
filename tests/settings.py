"""The product's settings, on a scratch data folder. TEST_BACKEND=scaled puts PostgreSQL and Redis under them."""

import atexit
import gc
import os
import shutil
import tempfile

from cryptography.fernet import Fernet

from tests.support import services

gc.set_threshold(10_000)  # As the `deputy` command does.

for _name in [name for name in os.environ if name.startswith("DEPUTY_") or name in ("DATABASE_URL", "REDIS_URL")]:
    del os.environ[_name]

_folder = tempfile.mkdtemp(prefix="deputy-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ |= {
    "DEPUTY_DATA_DIR": _folder,
    "DEPUTY_ENV_FILE": os.devnull,
    "DEPUTY_SECRET_KEY": Fernet.generate_key().decode() * 2,
    "DEPUTY_AUDIT_KEY": Fernet.generate_key().decode(),
    "DEPUTY_VAULT_KEYS": Fernet.generate_key().decode(),
    "DJANGO_ALLOW_ASYNC_UNSAFE": "1",  # Playwright keeps an event loop running in the tests' thread.
}

if os.environ.get("TEST_BACKEND") == "scaled" and not services.missing_services():
    _postgres, _redis = services.Postgres().start(), services.Redis().start()
    atexit.register(_postgres.close)
    atexit.register(_redis.close)
    os.environ |= {"DATABASE_URL": _postgres.url(), "REDIS_URL": _redis.url()}

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production: threads and other processes must see the same database.
    DATABASES["default"]["NAME"] = f"{_folder}/test.sqlite3"
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    DATABASES["default"]["NAME"] = "test_deputy"
