import multiprocessing
import time

from django.core.files.storage import default_storage

from annotation.made_once import made_once


def test_processes_that_want_the_same_file_make_it_once(tmp_path):
    def write(path):
        with (tmp_path / "encodes").open("a") as log:
            log.write("x")
        time.sleep(0.3)
        path.write_bytes(b"clip")

    fork = multiprocessing.get_context("fork")
    askers = [fork.Process(target=made_once, args=("once/a.mp4", write)) for _ in range(3)]
    for asker in askers:
        asker.start()
    for asker in askers:
        asker.join()
    assert [asker.exitcode for asker in askers] == [0, 0, 0]
    assert (tmp_path / "encodes").read_text() == "x"
    assert default_storage.size("once/a.mp4") == 4


def test_one_encode_does_not_hold_up_another():
    def write(path):
        path.write_text(made_once("once/inner.mp4", lambda inner: inner.write_text("clip")))

    assert default_storage.size(made_once("once/outer.mp4", write)) == len("once/inner.mp4")
