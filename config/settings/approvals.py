"""How approvers are told that something waits for them, and how much of one person's work goes on at once."""

from django.core.exceptions import ImproperlyConfigured

from config import environment

DEPUTY_RUNS_PER_PERSON = environment.number("DEPUTY_RUNS_PER_PERSON", 8)
DEPUTY_ACTIONS_PER_PERSON = environment.number("DEPUTY_ACTIONS_PER_PERSON", 4)

DEPUTY_SMTP_HOST = environment.text("DEPUTY_SMTP_HOST")
DEPUTY_SMTP_SECURITY = environment.text("DEPUTY_SMTP_SECURITY", "starttls").lower()
_ports = {"starttls": 587, "tls": 465, "none": 25}
if DEPUTY_SMTP_SECURITY not in _ports:
    raise ImproperlyConfigured(f"DEPUTY_SMTP_SECURITY must be starttls, tls or none, not {DEPUTY_SMTP_SECURITY!r}.")

EMAIL_HOST = DEPUTY_SMTP_HOST
EMAIL_PORT = environment.number("DEPUTY_SMTP_PORT", _ports[DEPUTY_SMTP_SECURITY])
EMAIL_HOST_USER = environment.text("DEPUTY_SMTP_USER")
EMAIL_HOST_PASSWORD = environment.text("DEPUTY_SMTP_PASSWORD")
EMAIL_USE_TLS = DEPUTY_SMTP_SECURITY == "starttls"
EMAIL_USE_SSL = DEPUTY_SMTP_SECURITY == "tls"
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = environment.text("DEPUTY_EMAIL_FROM")
if DEPUTY_SMTP_HOST and "@" not in DEFAULT_FROM_EMAIL:
    raise ImproperlyConfigured("DEPUTY_EMAIL_FROM must be the sender's address when DEPUTY_SMTP_HOST is set.")

# `url` checks it but drops a trailing slash, which a receiver's route may need.
DEPUTY_WEBHOOK_URL = environment.url("DEPUTY_WEBHOOK_URL") and environment.text("DEPUTY_WEBHOOK_URL")
DEPUTY_WEBHOOK_SECRET = environment.text("DEPUTY_WEBHOOK_SECRET")
if DEPUTY_WEBHOOK_URL and not DEPUTY_WEBHOOK_SECRET:
    raise ImproperlyConfigured("DEPUTY_WEBHOOK_SECRET must be set when DEPUTY_WEBHOOK_URL is: every call is signed.")
