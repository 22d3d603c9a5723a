"""The most that Nitjury takes in. Anything larger is refused before it is decoded."""

from common.refusal import Refusal

MAX_FILE_BYTES = 20 * 10**9
MAX_SIDE = 8192
MAX_PIXELS = 8192 * 4352
MAX_SECONDS = 3600
MAX_FRAMES = 250_000
MAX_FILES_IN_AN_IMPORT = 50_000
MAX_TRIM_SECONDS = 600
DEFAULT_TRIM_SECONDS = 10


def check_file_size(size: int) -> None:
    if not size:
        raise Refusal("The file is empty. Copy or export it again.")
    if size > MAX_FILE_BYTES:
        raise Refusal(f"The file is over the limit of {MAX_FILE_BYTES / 1e9:g} GB. Trim it.")
