import pytest
from django.core.exceptions import SuspiciousFileOperation

from common import storage


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "digits").write_bytes(b"0123456789")
    return storage.store(tmp_path / "digits", "tests/digits.bin")


@pytest.mark.parametrize(
    ("header", "status", "body"),
    [
        ("", 200, b"0123456789"),
        ("bytes=0-1", 206, b"01"),
        ("bytes=0-0", 206, b"0"),
        ("bytes=7-", 206, b"789"),
        ("bytes=-2", 206, b"89"),
        ("bytes=8-99", 206, b"89"),
        ("bytes=10-", 416, b""),
        ("bytes=0-1,4-5", 200, b"0123456789"),
    ],
)
def test_byte_ranges_follow_rfc_9110(rf, stored, header, status, body):
    response = storage.serve(rf.get("/", headers={"Range": header}), stored, "video/mp4")
    assert (response.status_code, response.getvalue()) == (status, body)
    assert "digits" not in str(response.headers)


def test_storing_again_replaces_the_file_and_leaves_no_draft(stored, tmp_path):
    (tmp_path / "new").write_bytes(b"new")
    assert storage.store(tmp_path / "new", stored) == stored
    with storage.local_copy(stored) as path:
        assert path.read_bytes() == b"new"
        assert list(path.parent.glob(".*")) == []


def test_a_name_cannot_leave_the_store(tmp_path):
    with pytest.raises(SuspiciousFileOperation):
        storage.store(tmp_path, "../outside")
