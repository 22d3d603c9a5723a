from itertools import islice

import pytest

from ingest import services as ingest
from ingest.core import decode
from tests.support.clips import write_clip
from transcode.core.encode import encode_clip


@pytest.fixture
def collection(db, researcher, run_jobs, tmp_path):
    """A checked collection of one PQ clip and one HLG clip, each 160x96 and ten frames long."""
    made = ingest.create_collection("Clips", researcher)
    for seed, transfer in enumerate(["pq", "hlg"]):
        path = write_clip(tmp_path / f"{transfer}.mp4", transfer, size=(160, 96), seed=seed)
        ingest.add_file(made, path, researcher)
    run_jobs()
    return made


@pytest.fixture(scope="session")
def small_real(shared_data, tmp_path_factory):
    """Five seconds of a real clip whose difficulty changes, which misleads one-pass encoders."""
    path = shared_data / "clips/hdr/motion_floor_to_sky2_av1_hdr10p.mp4"
    pictures = islice(decode.pictures(path, size=(160, 90), threads=1), 150)
    return encode_clip(pictures, tmp_path_factory.mktemp("real") / "small.mp4").path
