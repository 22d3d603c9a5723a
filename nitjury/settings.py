"""Settings. Each one that an installation may change is a NITJURY_* environment variable."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlparse

import django_stubs_ext
import environ
from django.conf import global_settings

from common.refusal import Refusal
from nitjury.api import config as api
from nitjury.home import home_folder, stored_secret_key

django_stubs_ext.monkeypatch()

env = environ.Env()
env.prefix = "NITJURY_"

HOME = home_folder()
SECRET_KEY_IS_GIVEN = bool(env.str("SECRET_KEY", default=""))
SECRET_KEY = env.str("SECRET_KEY") if SECRET_KEY_IS_GIVEN else stored_secret_key(HOME)
DEBUG = False

# The address at which raters reach the site. Links and webhooks are built from it.
SITE_URL = env.str("SITE_URL", default="http://127.0.0.1:8000").rstrip("/")
LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS = [*LOOPBACK_HOSTS, urlparse(SITE_URL).hostname]

# Nitjury does not speak TLS itself, so an https address means that a proxy stands before it.
BEHIND_TLS_PROXY = SITE_URL.startswith("https://")
if BEHIND_TLS_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^health$", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
METRICS_TOKEN = env.str("METRICS_TOKEN", default="")

INSTALLED_APPS = [
    "nitjury",  # First, so that its templates replace the admin's.
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    *api.API_APPS,
    "common",
    "portal",
    "ingest",
    "transcode",
    "studies",
    "annotation",
    "aggregation",
    "models_eval",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "nitjury.middleware.client_address",
    "nitjury.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "nitjury.urls"
WSGI_APPLICATION = "nitjury.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

SQLITE = {
    "ENGINE": "common.database.sqlite",
    "NAME": HOME / "nitjury.sqlite3",
    "OPTIONS": {
        # A DEFERRED transaction that starts to write fails at once when another writer is active.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # FULL puts each commit on disk before a vote is acknowledged.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    },
}
DATABASE_URL = env.str("DATABASE_URL", default="")
if DATABASE_URL and urlparse(DATABASE_URL).scheme not in env.POSTGRES_FAMILY:
    raise Refusal("NITJURY_DATABASE_URL is not a postgres:// address. For SQLite, leave it unset.")
POSTGRESQL = DATABASE_URL and env.db_url_config(DATABASE_URL, "common.database.postgresql")
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        **(POSTGRESQL or SQLITE),
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MEDIA_ROOT = HOME / "media"
SCRATCH_ROOT = HOME / "scratch"
RELEASES_ROOT = HOME / "releases"
BROKER_ROOT = HOME / "broker"
for folder in (MEDIA_ROOT, SCRATCH_ROOT, RELEASES_ROOT, BROKER_ROOT):
    folder.mkdir(exist_ok=True)
FILE_UPLOAD_HANDLERS = ["portal.uploads.VisitorLimit", *global_settings.FILE_UPLOAD_HANDLERS]
FILE_UPLOAD_TEMP_DIR = SCRATCH_ROOT
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

S3_BUCKET = env.str("S3_BUCKET", default="")
S3_ENDPOINT_URL = env.str("S3_ENDPOINT_URL", default=None)
STORAGES = {
    "default": {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": S3_BUCKET,
            "endpoint_url": S3_ENDPOINT_URL,
            "signature_version": "s3v4",
            "querystring_expire": env.int("S3_URL_SECONDS", default=600),
        },
    }
    if S3_BUCKET
    else {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# Static files are served from the installed packages, so there is nothing to collect.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

BROKER_URL = env.str("BROKER_URL", default="")
JOB_LEASE_SECONDS = env.float("JOB_LEASE_SECONDS", default=60)

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By name and address together, so that one person's mistakes do not lock out a lab.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

REST_FRAMEWORK = api.REST_FRAMEWORK
SPECTACULAR_SETTINGS = api.SPECTACULAR_SETTINGS

USE_I18N = False
TIME_ZONE = env.str("TIME_ZONE", default="UTC")

LOG_LINE = "%(asctime)s %(levelname)s %(name)s: %(message)s"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": LOG_LINE},
        "json": {"format": LOG_LINE, "class": "pythonjsonlogger.json.JsonFormatter"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": env.str("LOG_FORMAT", default="text"),
        }
    },
    "root": {"handlers": ["stderr"], "level": env.str("LOG_LEVEL", default="WARNING")},
    "loggers": {"django.request": {"level": "ERROR"}},
}

UNFOLD = {
    "SITE_TITLE": "Nitjury",
    "SITE_HEADER": "Nitjury",
    "SITE_SYMBOL": "hdr_on",
    "SITE_URL": "/releases/",
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}portal/icon.svg"}],
    "STYLES": [f"{STATIC_URL}portal/components.css"],
    "SCRIPTS": [f"{STATIC_URL}portal/live.js"],
    "DASHBOARD_CALLBACK": "nitjury.overview.add_overview",
    "SIDEBAR": {"navigation": "portal.sidebar.navigation"},
}
