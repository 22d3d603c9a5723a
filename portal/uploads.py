"""Django writes an upload to disk before any view can refuse it, so strangers get a limit."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadhandler import FileUploadHandler

# Above the largest file of predictions, which is all that they have to send.
VISITOR_MEGABYTES = 32


class VisitorLimit(FileUploadHandler):
    """Refuses a large upload, unread, from anyone but a researcher. It keeps no file itself."""

    def handle_raw_input(
        self, input_data: Any, META: Any, content_length: int, boundary: Any, encoding: Any = None
    ) -> None:
        user = getattr(self.request, "user", None)
        if content_length > VISITOR_MEGABYTES * 10**6 and not (user and user.is_staff):
            raise RequestDataTooBig(
                f"Only a researcher may send over {VISITOR_MEGABYTES} MB. Send less, or log in."
            )

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes:
        return raw_data

    def file_complete(self, file_size: int) -> None:
        return None
