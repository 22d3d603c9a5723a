from portal.admin import jobs, users  # noqa: F401
