"""The folder that holds all of an installation's state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

SECRET_KEY_FILE = "secret_key"


def home_folder() -> Path:
    home = Path(os.environ.get("NITJURY_HOME") or "~/.nitjury").expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def stored_secret_key(home: Path) -> str:
    path = home / SECRET_KEY_FILE
    if not path.exists():
        # A hard link either appears whole or fails, so processes that start together agree.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path.read_text().strip()
