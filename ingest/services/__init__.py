"""Every write to collections and sources. Each function raises `Refusal` for what it won't do."""

from ingest.services.checking import check_again, import_jobs, is_importing
from ingest.services.editing import (
    apply_manifest,
    create_collection,
    delete_collection,
    delete_sources,
    set_details,
    set_profile,
)
from ingest.services.importing import add_file, add_uploads, import_folder

__all__ = [
    "add_file",
    "add_uploads",
    "apply_manifest",
    "check_again",
    "create_collection",
    "delete_collection",
    "delete_sources",
    "import_folder",
    "import_jobs",
    "is_importing",
    "set_details",
    "set_profile",
]
