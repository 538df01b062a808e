"""Settings, read from the environment. docs/configuration.md lists the variables."""

from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import dj_database_url
import django_stubs_ext
import platformdirs
from corsheaders.defaults import default_headers
from django.urls import reverse_lazy

from cmb.config import environment as env
from cmb.redis.embedded import socket_path

django_stubs_ext.monkeypatch()  # Lets ModelAdmin[Profile] and the like be written.

PACKAGE_DIR = Path(__file__).resolve().parent
DATA_DIR = env.private_folder(Path(env.text("CMB_DATA_DIR", platformdirs.user_data_dir("cmb"))).expanduser().resolve())

# Security

DEBUG = env.flag("CMB_DEBUG")
SECRET_KEY_IS_GENERATED = not env.text("CMB_SECRET_KEY")
SECRET_KEY = env.text("CMB_SECRET_KEY") or env.stored_secret(DATA_DIR)
# Keys the hashes that are stored (contacts, erased and banned accounts), so it must never change.
# Start-up replaces it with the key that the database was filled with: see cmb.config.hash_key.
HASH_KEY = env.text("CMB_HASH_KEY") or SECRET_KEY
PUBLIC_URL = env.web_url("CMB_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _public.hostname, *env.texts("CMB_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
# The web server speaks no TLS, so https means that a proxy stands in front.
TRUSTED_PROXIES = env.count("CMB_TRUSTED_PROXIES", 1 if _public.scheme == "https" else 0)
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if TRUSTED_PROXIES else None
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _public.scheme == "https"
SECURE_HSTS_SECONDS = 365 * 86400 if SECURE_SSL_REDIRECT else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = SECURE_SSL_REDIRECT
STAFF_SECOND_FACTOR = env.flag("CMB_STAFF_SECOND_FACTOR") or _public.scheme == "https"
AUTHENTICATION_BACKENDS = ["cmb.dashboard.second_factor.PasswordBackend"]
OTP_TOTP_ISSUER = _public.hostname
# New passwords get the first. The others read loaded hashes, which are replaced at their owner's next sign-in.
PASSWORD_HASHERS = [
    f"django.contrib.auth.hashers.{name}PasswordHasher"
    for name in ("Argon2", "PBKDF2", "PBKDF2SHA1", "BCryptSHA256", "BCrypt", "Scrypt")
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

# SQL

TRANSACTION_POOLING = env.flag("CMB_TRANSACTION_POOLING")
_embedded_database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(DATA_DIR / "cmb.sqlite3")}
_database: dict[str, Any] = env.read(
    "DATABASE_URL",
    lambda url: dict(dj_database_url.parse(url)),
    _embedded_database,
    "a URL such as postgres://user:password@localhost:5432/cmb",
)
if _database["ENGINE"] == "django.db.backends.sqlite3":
    _options: dict[str, Any] = {
        # A transaction that read first could not wait for the write lock; it would fail at once.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA mmap_size=1073741824;"
        " PRAGMA secure_delete=ON",
    }
else:
    _options = {"connect_timeout": 3}
    # Behind a transaction pooler, nothing may outlast its transaction.
    _database["DISABLE_SERVER_SIDE_CURSORS"] = TRANSACTION_POOLING or _database.get("DISABLE_SERVER_SIDE_CURSORS")
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None, "OPTIONS": {**_options, **_database.get("OPTIONS", {})}}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Redis

REDIS_URL = env.redis_url("REDIS_URL")
EMBEDDED_REDIS_FOLDER = None if REDIS_URL else DATA_DIR / "redis"
if EMBEDDED_REDIS_FOLDER:
    REDIS_URL = f"unix://{quote(str(socket_path(EMBEDDED_REDIS_FOLDER)))}"
REDIS_TIMEOUT = env.count("CMB_REDIS_TIMEOUT_MS", 1000) / 1000
# Clearing the cache empties its whole database, so it gets its own.
CACHE_URL = env.redis_url("CACHE_URL", env.with_next_database(REDIS_URL))
CACHES = {
    "default": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": [CACHE_URL],
        "KEY_PREFIX": "cache",
        "OPTIONS": {"CLIENT_CLASS": "cmb.redis.cache.Client"},
    }
}
SESSION_ENGINE = "django.contrib.sessions.backends.cache"
CRDT = {"FARM": env.text("CRDT_FARM", REDIS_URL), "PREFIX": "crdt:"}

# Matching

MUTUAL_FRIENDS_FROM = env.count("CMB_MUTUAL_FRIENDS_FROM", 3)
LIKES_CEILING = env.count("CMB_LIKES_CEILING", 500)
CARDS_CEILING = env.count("CMB_CARDS_CEILING", 2000)
FIRST_DAY_PERCENT = env.count("CMB_FIRST_DAY_PERCENT", 30)
CHECKS_OFF = env.texts("CMB_CHECKS_OFF")
DEFAULT_COUNTRY = env.phone_country("CMB_DEFAULT_COUNTRY", "US")
PUSH_WEBHOOK_URL = env.web_url("CMB_PUSH_WEBHOOK_URL")
PUSH_WEBHOOK_SECRET = env.text("CMB_PUSH_WEBHOOK_SECRET")
PUSH_SERVICES: dict[str, dict[str, Any]] = {
    "apns": {
        "url": f"https://api{'.sandbox' if env.flag('CMB_APNS_SANDBOX') else ''}.push.apple.com",
        "team_id": env.text("CMB_APNS_TEAM_ID"),
        "key_id": env.text("CMB_APNS_KEY_ID"),
        "private_key": env.text("CMB_APNS_PRIVATE_KEY").replace("\\n", "\n"),
        "topic": env.text("CMB_APNS_TOPIC"),
    },
    "fcm": {"url": "https://fcm.googleapis.com", "service_account": env.text("CMB_FCM_SERVICE_ACCOUNT")},
    "expo": {"url": "https://exp.host", "access_token": env.text("CMB_EXPO_ACCESS_TOKEN")},
    "web": {
        "private_key": env.text("CMB_VAPID_PRIVATE_KEY").replace("\\n", "\n"),
        "subject": env.text("CMB_VAPID_SUBJECT"),
        # Members supply the URLs that web pushes go to, so nothing but the browsers' own services is called.
        "origins": [
            "https://fcm.googleapis.com",
            "https://jmt17.google.com",
            "https://updates.push.services.mozilla.com",
            "https://*.push.apple.com",
            "https://*.notify.windows.com",
        ],
    },
}
SERVER_TOKEN = env.text("CMB_SERVER_TOKEN")
EVENT_WEBHOOK_URL = env.web_url("CMB_EVENT_WEBHOOK_URL")
EVENT_WEBHOOK_SECRET = env.text("CMB_EVENT_WEBHOOK_SECRET")
EVENT_WEBHOOK_TYPES = env.texts("CMB_EVENT_WEBHOOK_TYPES")

# Accounts

APP_NAME = env.text("CMB_APP_NAME", "cmb")
APP_LINK = env.text("CMB_APP_LINK", f"{PUBLIC_URL}/app/verify/")
IDENTITY_PROVIDERS: dict[str, dict[str, Any]] = {
    "apple": {
        "client_ids": env.texts("CMB_APPLE_CLIENT_IDS"),
        "issuers": ["https://appleid.apple.com"],
        "keys_url": "https://appleid.apple.com/auth/keys",
        "token_url": "https://appleid.apple.com/auth/token",
        "revoke_url": "https://appleid.apple.com/auth/revoke",
        "team_id": env.text("CMB_APPLE_TEAM_ID"),
        "key_id": env.text("CMB_APPLE_KEY_ID"),
        "private_key": env.text("CMB_APPLE_PRIVATE_KEY").replace("\\n", "\n"),  # An env file holds one line.
    },
    "google": {
        "client_ids": env.texts("CMB_GOOGLE_CLIENT_IDS"),
        "issuers": ["https://accounts.google.com", "accounts.google.com"],
        "keys_url": "https://www.googleapis.com/oauth2/v3/certs",
    },
}

# Text messages

SMS_SENDER = env.text("CMB_SMS_SENDER", "console")
SMS_COUNTRIES = env.phone_countries("CMB_SMS_COUNTRIES", [DEFAULT_COUNTRY])
SMS_PER_DAY = env.count("CMB_SMS_PER_DAY", 2000)
TWILIO = {
    "url": "https://api.twilio.com",
    "account_sid": env.text("CMB_TWILIO_ACCOUNT_SID"),
    "auth_token": env.text("CMB_TWILIO_AUTH_TOKEN"),
    "from": env.text("CMB_TWILIO_FROM"),
}

# E-mail

_smtp_host = env.text("CMB_SMTP_HOST")
_smtp_port, _encrypted = env.count("CMB_SMTP_PORT", 587), env.flag("CMB_SMTP_TLS", True)
_smtp = {
    "BACKEND": "django.core.mail.backends.smtp.EmailBackend",
    "OPTIONS": {
        "host": _smtp_host,
        "port": _smtp_port,
        "username": env.text("CMB_SMTP_USER"),
        "password": env.text("CMB_SMTP_PASSWORD"),
        "use_ssl": _encrypted and _smtp_port == 465,
        "use_tls": _encrypted and _smtp_port != 465,
        "timeout": 20,
    },
}
MAILERS = {"default": _smtp if _smtp_host else {"BACKEND": "cmb.mail.ConsoleBackend"}}
DEFAULT_FROM_EMAIL = env.text("CMB_EMAIL_FROM", f"no-reply@{_public.hostname}")

# Photos

MEDIA_ROOT = DATA_DIR / "media"
PHOTO_BUCKET = env.text("CMB_S3_BUCKET")
_disk = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
_s3 = {
    "BACKEND": "cmb.s3_storage.S3Storage",
    "OPTIONS": {"bucket_name": PHOTO_BUCKET, "signature_version": "s3v4", "querystring_expire": 60},
}
STORAGES = {
    "default": _s3 if PHOTO_BUCKET else _disk,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# Apps

INSTALLED_APPS = [
    "cmb",
    "unfold.apps.BasicAppConfig",
    "cmb.dashboard.apps.StaffSiteConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_otp",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
    "rest_framework",
    "corsheaders",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "cmb.queue",
    "cmb.batch",
    "cmb.dashboard",
    "cmb.webhooks",
    "crdt",
    "matching.people",
    "matching.decisions",
    "matching.safety",
    "matching.screening",
    "matching.contacts",
    "matching.feed",
    "matching.chat",
    "matching.accounts",
    "matching.verification",
    "matching.learning",
    "matching.files",
    "matching.staff",
    "matching.webapp",
    "matching.demo",
    "raffles",
]
EXTRA_APPS = env.texts("CMB_EXTRA_APPS")
INSTALLED_APPS = list(dict.fromkeys([*INSTALLED_APPS, *EXTRA_APPS]))
DEMO = env.flag("CMB_DEMO")  # `serve` sets it for its children, from `--demo` alone.
WEB_APP = env.flag("CMB_WEB_APP", DEMO)
DEMO_COMMAND = "prepare_demo"  # What `serve --demo` runs first.
# `cmb` starts the embedded Redis and creates the schema for every command but these.
COMMANDS_WITHOUT_REDIS = {
    "compilemessages",
    "makemessages",
    "makemigrations",
    "showmigrations",
    "spectacular",
    "sqlmigrate",
    "startapp",
    "startproject",
    "verify_draw",
}
COMMANDS_WITHOUT_SCHEMA = {
    *COMMANDS_WITHOUT_REDIS,
    "accept_hash_key",
    "check",
    "crdt_server",
    "crdt_walker",
    "migrate",
    "serve",
}

# Web

ROOT_URLCONF = "cmb.urls"
WSGI_APPLICATION = "cmb.wsgi.application"
# Requests under /api/v1/ skip these, and run the rest of MIDDLEWARE.
PAGE_MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "cmb.dashboard.second_factor.Middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
MIDDLEWARE = [
    "cmb.api.cors.Cors",
    "cmb.api.middleware.ApiShortcut",
    *PAGE_MIDDLEWARE,
    *env.texts("CMB_EXTRA_MIDDLEWARE"),
]
CORS_ALLOWED_ORIGINS = [origin.removesuffix("/").lower() for origin in env.texts("CMB_CORS_ORIGINS")]
CORS_URLS_REGEX = r"^/api/(v1|schema)/"
CORS_ALLOW_HEADERS = [*default_headers, "x-request-id"]
CORS_EXPOSE_HEADERS = ["Retry-After", "X-Request-ID"]
TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries this folder inside the `cmb` app; a checkout has it beside.
        "DIRS": [] if (PACKAGE_DIR / "templates").is_dir() else [PACKAGE_DIR.parent / "templates"],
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
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Served from the apps, so there is nothing to collect.
TIME_ZONE = "UTC"
# LANGUAGE_CODE stays English, for the admin and the API. See cmb.languages.
MEMBER_LANGUAGES = env.languages("CMB_LANGUAGES", ["en", "es"])  # The first is the default.
FORMAT_MODULE_PATH = "cmb.dashboard.formats"
LOGIN_REDIRECT_URL = "admin:index"
UNFOLD = {
    "SITE_TITLE": "cmb",
    "SITE_HEADER": "cmb",
    "SITE_URL": "/api/docs/",
    "ACCOUNT": {
        "navigation": [
            {"title": "Change password", "link": reverse_lazy("admin:password_change")},
            {"title": "Second factor", "link": reverse_lazy("admin:second_factor")},
        ]
    },
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["matching.people.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["cmb.api.formats.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["cmb.api.formats.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "cmb.api.formats.OnlyJSON",
    "DEFAULT_PAGINATION_CLASS": "cmb.api.pagination.NewestFirst",
    "DEFAULT_SCHEMA_CLASS": "cmb.api.schema.Schema",
    "EXCEPTION_HANDLER": "cmb.api.errors.handle_exception",
    "NUM_PROXIES": TRUSTED_PROXIES,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "cmb",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "POSTPROCESSING_HOOKS": ["drf_spectacular.hooks.postprocess_schema_enum_id_removal", "cmb.api.schema.finish"],
    "SORT_OPERATIONS": False,
    "SERVE_AUTHENTICATION": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": r"""{
        deepLinking: true,
        validatorUrl: null,
        persistAuthorization: true,
        requestInterceptor(request) {
            // The page adds "Bearer" by itself, and people paste it too.
            request.headers.Authorization &&= request.headers.Authorization.replace(/^(Bearer\s+)+/i, "Bearer ");
            return request;
        },
    }""",
}

# Monitoring

METRICS_TOKEN = env.text("CMB_METRICS_TOKEN")
LOG_REQUESTS = env.flag("CMB_LOG_REQUESTS")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "cmb.monitoring.logs.Formatter", "form": env.choice("CMB_LOG_FORMAT", "json", "text")}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "cmb": {"level": "INFO"}},
}
