from typing import Any

API_APPS = ["rest_framework", "drf_spectacular", "drf_spectacular_sidecar"]

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["portal.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["portal.api.authentication.IsResearcher"],
    "DEFAULT_PARSER_CLASSES": ["portal.api.formats.PlainJson"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "portal.api.formats.AnyAccept",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PAGINATION_CLASS": "portal.api.listing.PagesById",
    "DEFAULT_FILTER_BACKENDS": [
        "portal.api.listing.Filters",
        "rest_framework.filters.SearchFilter",
    ],
    "DEFAULT_SCHEMA_CLASS": "portal.api.schema.Schema",
    "EXCEPTION_HANDLER": "portal.api.errors.as_response",
}

SPECTACULAR_SETTINGS: dict[str, Any] = {
    "TITLE": "Nitjury",
    "VERSION": "1",
    "DESCRIPTION": (
        "Everything that a researcher does in the admin. Make a token there under “API tokens”, "
        "or with `POST /api/login/`, and send it as `Authorization: Bearer <token>`. "
        "What is under `/api/public/` can be read without one."
    ),
    "SCHEMA_PATH_PREFIX": "/api",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay beside their fields: many models have a "state" or a "kind" of their own.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "docExpansion": "none", "validatorUrl": None},
}
