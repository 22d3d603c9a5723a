from typing import Any

API_APPS = ["rest_framework"]
REST_FRAMEWORK: dict[str, Any] = {}
SPECTACULAR_SETTINGS: dict[str, Any] = {}
