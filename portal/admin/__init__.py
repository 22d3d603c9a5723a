from portal.admin import jobs, tokens, users  # noqa: F401
