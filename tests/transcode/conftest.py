import pytest

from ingest import services as ingest
from tests.support.clips import write_clip


@pytest.fixture
def collection(db, researcher, run_jobs, tmp_path):
    """A checked collection of one PQ clip and one HLG clip, each 160x96 and ten frames long."""
    made = ingest.create_collection("Clips", researcher)
    for seed, transfer in enumerate(["pq", "hlg"]):
        path = write_clip(tmp_path / f"{transfer}.mp4", transfer, size=(160, 96), seed=seed)
        ingest.add_file(made, path, researcher)
    run_jobs()
    return made
