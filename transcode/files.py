"""Where renditions' files are stored."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ProtectedError, QuerySet, RestrictedError

from common import storage
from common.refusal import Refusal
from transcode.core.outputs import EncodedClip
from transcode.models import Rendition


def new_file_name() -> str:
    """On S3 the name reaches the rater's browser, so it tells nothing about the clip."""
    return f"renditions/{secrets.token_hex(16)}.mp4"


@contextmanager
def stored(clip: EncodedClip) -> Iterator[dict[str, Any]]:
    """Store a clip and give its row's fields. The file is removed if no row takes it."""
    fields = asdict(clip)
    with fields.pop("path").open("rb") as file:
        fields["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
    name = storage.store(clip.path, new_file_name())
    try:
        yield fields | {"file": name}
    finally:
        if not Rendition.objects.filter(sha256=fields["sha256"], file=name).exists():
            default_storage.delete(name)


def delete_renditions(renditions: QuerySet[Rendition]) -> int:
    """Delete rows, and their files once that is committed. Refused if a study uses any."""
    with transaction.atomic():
        names = list(renditions.values_list("file", flat=True))
        try:
            renditions.delete()
        except (ProtectedError, RestrictedError) as error:
            raise Refusal(
                "A study uses a rendition that this would replace or delete. "
                "Import the clips into another collection for the new version."
            ) from error
        for name in names:
            transaction.on_commit(partial(default_storage.delete, name), robust=True)
    return len(names)
