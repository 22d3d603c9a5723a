"""An FFmpeg process that is fed raw pictures, for the little that PyAV's build cannot do."""

import subprocess
from contextlib import suppress
from fractions import Fraction
from tempfile import TemporaryFile
from typing import IO, cast

from ingest.core.picture import PIXEL_FORMAT, Picture
from transcode.core.outputs import Size


class Child:
    """Its only input is a pipe from this process, so it ends even if this process is killed."""

    def __init__(self, size: Size, fps: Fraction, arguments: list[str]) -> None:
        from imageio_ffmpeg import get_ffmpeg_exe

        self._log = TemporaryFile("w+", errors="replace")  # noqa: SIM115
        source = f"-f rawvideo -pix_fmt {PIXEL_FORMAT} -s {size[0]}x{size[1]} -r {fps} -i pipe:0"
        self._process = subprocess.Popen(
            [get_ffmpeg_exe(), "-hide_banner", "-nostats", *source.split(), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
        )
        self._pipe = cast(IO[bytes], self._process.stdin)

    def write(self, picture: Picture) -> None:
        try:
            self._pipe.write(picture.to_bytes())
        except BrokenPipeError:
            self.finish()
            raise

    def finish(self) -> str:
        """Wait for the end, and give what FFmpeg printed."""
        self._process.communicate()
        self._log.seek(0)
        log = self._log.read()
        if self._process.returncode:
            raise RuntimeError(f"FFmpeg failed: {' '.join(log.split())[-500:]}")
        return log

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()
        with suppress(BrokenPipeError):
            self._pipe.close()
