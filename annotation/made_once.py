"""Files that are encoded when first asked for. At a launch many raters want the same one."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage

from common import storage
from common.locks import file_lock


def made_once(name: str, write: Callable[[Path], None]) -> str:
    """Store what `write` makes, unless it is there. One request makes it, and the rest wait."""
    if default_storage.exists(name):
        return name
    locks = settings.HOME / "locks"
    locks.mkdir(exist_ok=True)
    with file_lock(locks / hashlib.sha256(name.encode()).hexdigest()):
        if not default_storage.exists(name):
            with storage.scratch_folder() as folder:
                write(folder / "clip.mp4")
                storage.store(folder / "clip.mp4", name)
    return name
