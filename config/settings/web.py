"""Django's apps, pages and browser security."""

from pathlib import Path
from urllib.parse import urlsplit

from config import environment
from config.settings.agent import DEPUTY_ABILITIES
from config.settings.core import DEPUTY_BASE_URL
from config.settings.identity import IDENTITY_APPS, IDENTITY_MIDDLEWARE
from config.settings.integrations import DEPUTY_INTEGRATIONS

INSTALLED_APPS = [
    "config",
    "assistant.web",
    "assistant.feishu",
    "assistant.playground",
    "assistant.monitoring",
    "assistant.upkeep",
    "assistant.prompts",
    "assistant.agent",
    *DEPUTY_ABILITIES,
    "assistant.spending",
    "assistant.chat",
    *DEPUTY_INTEGRATIONS,
    "assistant.files",
    "assistant.llm",
    *IDENTITY_APPS,
    "sandbox",
    "approvals",
    "approvals.audit",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "ninja",
]

MIDDLEWARE = [
    "assistant.web.middleware.api_errors",
    "assistant.web.middleware.probes_for_any_host",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "assistant.web.language.reader_language",
    *IDENTITY_MIDDLEWARE,
]

ROOT_URLCONF = "config.urls"
ASGI_APPLICATION = "config.asgi.application"

# A wheel carries templates and static files inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent.parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["assistant.web.templatetags.shell"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]

DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

DEPUTY_BANNER = environment.text("DEPUTY_BANNER")

ALLOWED_HOSTS = [urlsplit(DEPUTY_BASE_URL).hostname or "", "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [DEPUTY_BASE_URL]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {"default-src": ["'self'"], "base-uri": ["'none'"], "frame-ancestors": ["'none'"]}
}

if DEPUTY_BASE_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(DEPUTY_BASE_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^(ping|health|ready|metrics)$"]  # Probes come to a process directly.
    MIDDLEWARE.append("django.middleware.clickjacking.XFrameOptionsMiddleware")
    # HSTS preloading binds a whole domain in every browser for years. That is its owner's choice, not Deputy's.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
