import io
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from django.db import connection
from django.test import Client
from PIL import Image

from annotation.core.gate.requirements import Requirements
from annotation.gate.services import check_url, recheck, same_device, start_check
from annotation.gate.simulated import answer_for
from annotation.models import DeviceCheck
from tests.support.gate import HDR_DISPLAY, SDR_DISPLAY, fail_gate, pass_gate, send

pytestmark = pytest.mark.django_db

EVERYTHING = Requirements(min_mbps=2, colour_vision=True, acuity=True, viewing_distance=True)


def begin(needs=None, **options):
    check = start_check(needs or Requirements(), **options)
    return check, check_url(check)


def miss_twice(client, url):
    reply = pass_gate(client, url, until="headroom")
    for _ in range(2):
        reply = send(client, reply, answer={"choice": (answer_for(reply)["choice"] + 1) % 9})
    return reply


def test_a_good_device_passes_every_step_without_cookies():
    client = Client(enforce_csrf_checks=True)
    check, url = begin(EVERYTHING)
    reply = pass_gate(client, url)
    check.refresh_from_db()
    assert check.passed and not check.turned_away and check.reasons == []
    assert [step["status"] for step in reply["steps"]] == ["passed"] * 7
    assert not client.cookies


def test_an_sdr_display_may_try_again_as_often_as_it_takes(client):
    check, url = begin()
    for _ in range(5):
        reply = send(client, client.get(url).json(), answer=SDR_DISPLAY)
        assert [problem["code"] for problem in reply["problems"]] == ["no_hdr"]
        send(client, reply, action="retry")
    check.refresh_from_db()
    assert (check.state, check.reason, check.turned_away) == ("open", "no_hdr", False)
    pass_gate(client, url)
    check.refresh_from_db()
    assert (check.state, check.reason) == ("passed", "")


def test_giving_up_is_final(client):
    check, url = begin()
    reply = fail_gate(client, url)
    assert send(client, reply, action="retry") == reply
    check.refresh_from_db()
    assert check.turned_away and check.reasons == ["no_hdr"]


def test_headroom_attempts_run_out(client):
    check, url = begin()
    for left in (2, 1, None):
        reply = miss_twice(client, url)
        assert (reply["state"], reply["attempts_left"]) == ("failed", left)
        reply = send(client, reply, action="retry")
    check.refresh_from_db()
    assert check.turned_away and reply["state"] == "failed" and check.reason == "no_headroom"


def test_an_answer_sent_twice_counts_once(client):
    reply = pass_gate(client, begin()[1], until="headroom")
    replies = [send(client, reply, answer={"choice": None}) for _ in range(3)]
    assert [(one["state"], one["step"]["round"]) for one in replies] == [("open", 2)] * 3


@pytest.mark.django_db(transaction=True)
def test_of_nine_answers_sent_at_once_only_one_counts(client):
    check, url = begin()
    reply = pass_gate(client, url, until="headroom")

    def guess(cell):
        send(Client(), reply, answer={"choice": cell})
        connection.close()

    with ThreadPoolExecutor(9) as pool:
        list(pool.map(guess, range(9)))
    check.refresh_from_db()
    assert len(check.progress["results"]) == 1


@pytest.mark.parametrize("name", ["headroom", "acuity", "colour_vision"])
def test_only_the_pixels_depend_on_the_answer(client, name):
    check, url = begin(EVERYTHING)
    pass_gate(client, url, until=name)
    answers, seen = set(), set()
    for secret in "abcdef":
        DeviceCheck.objects.filter(pk=check.pk).update(secret=secret)
        response = client.get(url)
        picture = client.get(response.json()["step"]["file"])
        answers.add(answer_for(response.json())["choice"])
        seen.add((response.content, len(picture.content), picture["Content-Type"]))
    assert len(answers) > 2 and len(seen) == 1


def test_a_right_and_a_wrong_answer_get_the_same_reply(client):
    check, url = begin()
    reply = pass_gate(client, url, until="headroom")
    check.refresh_from_db()
    after_right = send(client, reply, answer=answer_for(reply))
    check.save()
    assert send(client, reply, answer={"choice": None}) == after_right


def test_the_clear_window_is_the_right_answer_and_a_reload_keeps_it(client):
    reply = pass_gate(client, begin()[1], until="headroom")
    while reply["state"] == "open":
        picture = client.get(reply["step"]["file"]).content
        assert client.get(reply["step"]["file"]).content == picture
        alpha = np.array(Image.open(io.BytesIO(picture)))[12::20, 12::20, 1]
        (cell,) = np.flatnonzero(alpha == 0)
        reply = send(client, reply, answer={"choice": int(cell)})
    assert reply["state"] == "passed"


def test_a_returning_rater_skips_what_this_device_passed_but_not_for_ever(client):
    needs = Requirements(min_mbps=2)
    first, url = begin(needs)
    pass_gate(client, url)
    first.refresh_from_db()

    second, url = begin(needs, remembered=[first])
    assert pass_gate(client, url)["turn"] == 2  # The display and the bandwidth.
    second.refresh_from_db()
    pass_gate(client, begin(needs, remembered=[second])[1], until="headroom")
    other_screen = {**HDR_DISPLAY, "width": 2560}
    pass_gate(client, begin(needs, remembered=[first])[1], until="headroom", display=other_screen)
    pass_gate(client, begin(Requirements(codecs=("vp9",)), remembered=[first])[1], until="decoding")
    assert fail_gate(client, begin(needs, remembered=[first])[1])["state"] == "failed"


def test_a_check_cannot_be_begun_on_one_screen_and_finished_on_another(client):
    reply = pass_gate(client, begin()[1], until="headroom")
    reply = send(client, reply, answer=answer_for(reply), display=HDR_DISPLAY)
    assert reply["step"]["round"] == 2
    phone = {**HDR_DISPLAY, "width": 390, "height": 844}
    reply = send(client, reply, answer=answer_for(reply), display=phone)
    assert reply["step"]["name"] == "decoding"
    reply = send(client, reply, answer=answer_for(reply), display={**phone, "dynamic_range": False})
    assert reply["problems"][0]["code"] == "no_hdr"


def test_the_display_is_judged_again_before_a_clip(client):
    check, url = begin(Requirements(min_screen_short=1080))
    pass_gate(client, url)
    check.refresh_from_db()
    turned = {**HDR_DISPLAY, "width": 1080, "height": 1920}
    small = {**HDR_DISPLAY, "height": 400}
    assert recheck(check, turned) == [] and same_device(check, turned)
    assert recheck(check, SDR_DISPLAY) == ["no_hdr"]
    assert recheck(check, small) == ["small_screen"] and not same_device(check, small)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe{",
        b"[]",
        b"[" * 100_000,
        b'{"turn": 0}',
        b'{"turn": "0", "answer": {}}',
        {"turn": 0, "answer": {**HDR_DISPLAY, "width": float("nan")}},
        {"turn": 0, "answer": {**HDR_DISPLAY, "pixel_ratio": 1e9}},
        {"turn": 0, "answer": {**HDR_DISPLAY, "dynamic_range": "false"}},
    ],
    ids=range(9),
)
def test_a_malformed_message_is_refused_and_changes_nothing(client, body):
    _, url = begin()
    response = client.post(url, body, "application/json")
    assert response.status_code == 400 and response.json()["error"]
    assert client.get(url).json()["turn"] == 0


def test_a_check_and_its_files_need_its_own_signed_url(client):
    (check, url), (other, _) = begin(), begin()
    reply = pass_gate(client, url, until="headroom")
    forged = url.replace(f"/{check.pk}:", f"/{other.pk}:")
    assert client.post(forged, {"turn": 0}, "application/json").status_code == 404
    for path in (
        forged,
        f"{forged}file?turn=0",
        f"{url}file?turn={reply['turn'] + 1}",
        url.replace("/gate/", "/check/"),
        "/check/clips/bright-sdr-av1.mp4",
        "/check/clips/moving-pq-mpeg2.mp4",
    ):
        assert client.get(path).status_code == 404, path


def test_the_public_check_never_touches_the_database(client, django_assert_num_queries):
    with django_assert_num_queries(0):
        url = re.search(r'value="(/check/[^"]+)"', client.get("/check").text)[1]
        reply = pass_gate(client, url, until="bandwidth")
        assert len(client.get(reply["step"]["file"]).content) == reply["step"]["bytes"]
        reply = pass_gate(client, reply["url"])
    assert client.get(reply["url"].replace("/check/", "/gate/")).status_code == 404
