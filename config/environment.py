"""Reading settings from the environment and `.env`, with errors that name the variable."""

import io
import logging
import math
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import environ
from charset_normalizer import from_bytes
from django.core.exceptions import ImproperlyConfigured
from dotenv import dotenv_values

from approvals.base import addresses

logging.getLogger("dotenv.main").setLevel(logging.ERROR)  # It warns of a line that is refused here, by its number.


def load_dotenv(path: Path) -> None:
    """Add a `.env` file to the environment. Variables that are already set win."""
    if not path.is_file():
        return
    # Windows PowerShell saves UTF-16. No threshold, as a file of keys looks like noise.
    content = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16"], threshold=math.inf).best()
    if content is None:
        raise ImproperlyConfigured(f"{path} is not UTF-8 text. Save it as UTF-8.")
    found: dict[str, str] = {}
    for number, line in enumerate(str(content).splitlines(), start=1):
        # A backslash in a password or a path must stay one, so it passes the parser as NUL.
        values = dotenv_values(stream=io.StringIO(line.replace("\\", "\0")), interpolate=False)
        if line.strip()[:1] not in ("", "#") and not any(value is not None for value in values.values()):
            raise ImproperlyConfigured(f"{path}, line {number}: expected NAME=value, or a quote is not closed.")
        found |= {name: str(value).replace("\0", "\\") for name, value in values.items()}
    for name, value in found.items():
        try:
            environ.Env.ENVIRON.setdefault(name, value)
        except UnicodeEncodeError:
            raise ImproperlyConfigured(f"{path}: {name} needs a UTF-8 locale. Set LC_ALL=C.UTF-8.") from None


def text(name: str, default: str = "") -> str:
    # Not `Env.str`, which would take a secret that starts with "$" for the name of another variable.
    return environ.Env.ENVIRON.get(name, "").strip() or default


def names(name: str, default: str = "") -> list[str]:
    """A comma-separated list."""
    return [part.strip() for part in text(name, default).split(",") if part.strip()]


def number(name: str, default: int, minimum: int = 1) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < minimum:
        raise ImproperlyConfigured(f"{name} must be a whole number of {minimum} or more, not {value!r}.")
    return int(value)


def flag(name: str, default: bool = False) -> bool:
    value = text(name, str(default)).lower()
    if value not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return value in ("1", "true", "yes", "on")


def url(name: str, default: str = "", *, allow_http: bool = False, origin: bool = False) -> str:
    """An http(s) URL without its trailing slash. Plain http needs loopback, unless `allow_http`."""
    value = text(name, default).rstrip("/")
    if not value:
        return ""
    if fault := addresses.fault(value, ["*"] if allow_http else http_hosts()):
        raise ImproperlyConfigured(f"{name} {fault}")
    parts = urlsplit(value)
    if origin and (parts.path or parts.query):
        raise ImproperlyConfigured(f"{name} must be an origin without a path, such as {parts.scheme}://{parts.netloc}.")
    return value


def http_hosts() -> list[str]:
    return [host.lower() for host in names("DEPUTY_HTTP_HOSTS")]


def data_folder() -> Path:
    default = Path(text("XDG_DATA_HOME", "~/.local/share")) / "deputy"
    folder = Path(text("DEPUTY_DATA_DIR", str(default))).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"DEPUTY_DATA_DIR: cannot create {folder}: {error.strerror}.") from None
    return folder


def key(name: str, folder: Path, generate: Callable[[], str]) -> str:
    """A key from the environment; or else, for a single process, one generated once into the data folder."""
    if value := text(name):
        return value
    if text("REDIS_URL"):
        raise ImproperlyConfigured(f"{name} must be set when REDIS_URL is, so that every process uses the same key.")
    path = folder / name.removeprefix("DEPUTY_").lower()
    try:
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft:  # created with mode 0600
                draft.write(generate())
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
    except FileExistsError:
        pass  # Another process started at the same moment; its key counts.
    except OSError as error:
        raise ImproperlyConfigured(f"DEPUTY_DATA_DIR: cannot write {path}: {error.strerror}.") from None
    return path.read_text().strip()


ENV_FILE = Path(text("DEPUTY_ENV_FILE", ".env")).resolve()
load_dotenv(ENV_FILE)
