"""The installation: its folder, address, keys and apps."""

import secrets

from cryptography.fernet import Fernet

from config import environment

DEPUTY_DATA_DIR = environment.data_folder()

# `serve` notes where it listens, so that commands run beside it print links that work.
DEPUTY_ADDRESS_FILE = DEPUTY_DATA_DIR / "address"
_served = DEPUTY_ADDRESS_FILE.read_text() if DEPUTY_ADDRESS_FILE.exists() else "http://127.0.0.1:8000"
DEPUTY_BASE_URL = environment.url("DEPUTY_BASE_URL", _served, allow_http=True, origin=True)

SECRET_KEY = environment.key("DEPUTY_SECRET_KEY", DEPUTY_DATA_DIR, lambda: secrets.token_urlsafe(48))
DEPUTY_AUDIT_KEY = environment.key("DEPUTY_AUDIT_KEY", DEPUTY_DATA_DIR, lambda: secrets.token_urlsafe(48))
DEPUTY_AUDIT_OLD_KEYS = environment.names("DEPUTY_AUDIT_OLD_KEYS")
DEPUTY_AUDIT_KEY_IS_GENERATED = not environment.text("DEPUTY_AUDIT_KEY")
_vault_keys = environment.key("DEPUTY_VAULT_KEYS", DEPUTY_DATA_DIR, lambda: Fernet.generate_key().decode())
# `openssl rand -base64 32` writes + and / where Fernet wants - and _. They stand for the same bits.
_vault_keys = _vault_keys.replace("+", "-").replace("/", "_")
DEPUTY_VAULT_KEYS = [part.strip() for part in _vault_keys.split(",") if part.strip()]

DEPUTY_HTTP_HOSTS = environment.http_hosts()
DEPUTY_LEASE_SECONDS = environment.number("DEPUTY_LEASE_SECONDS", 15)

USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
