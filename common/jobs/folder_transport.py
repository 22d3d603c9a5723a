"""Celery's filesystem transport, with messages that appear whole.

The stock one creates a message file and then fills it; a worker that reads it between dies.
"""

import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    # The base classes disagree on the name of the second argument.
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:  # type: ignore[override]
        folder = Path(self.transport_options["data_folder_out"])
        with tempfile.NamedTemporaryFile("w", dir=folder, suffix=".draft", delete=False) as draft:
            draft.write(dumps(message))
        Path(draft.name).rename(folder / f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg")


class Transport(filesystem.Transport):
    Channel = Channel
