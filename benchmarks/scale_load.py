"""An open-loop crowd on loopback: each request is due at a fixed time, and is timed from then.

Every rater votes once in 12 s and then fetches the next clip. Whoever finishes answers the
questionnaire, and newcomers go through consent, the quiz and the device checks at the same rate.
"""

import asyncio
import json
import re
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from annotation import tokens
from annotation.gate.simulated import HDR_DISPLAY, answer_for
from annotation.models import Session, Trial, Vote
from tests.support.rating import CLEAN_PLAYBACK

PATIENCE_SECONDS = 60
MOST_CONNECTIONS = 500
IDLE_SECONDS = 0.5
LENGTH = re.compile(rb"Content-Length: (\d+)")


@dataclass
class Rater:
    id: int
    path: str
    position: int
    scores: list[float]


def raters_of(study):
    sessions = Session.objects.filter(study=study, state="active", trial_count__gt=0)
    scores = defaultdict(list)
    trials = Trial.objects.filter(session__in=sessions).order_by("session", "position")
    for session, pk, stimulus, expected in trials.values_list(
        "session", "pk", "stimulus", "expected"
    ):
        scores[session].append(expected if stimulus is None else stimulus * 7919 % 60 + pk % 30)
    return [
        Rater(one.pk, tokens.session_path(one), one.position, scores[one.pk])
        for one in sessions.order_by("pk")
    ]


@dataclass
class Crowd:
    port: int
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    acknowledged: list[tuple[int, int, float]] = field(default_factory=list)
    failures: Counter = field(default_factory=Counter)
    idle: deque = field(default_factory=deque)
    connections: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(MOST_CONNECTIONS)
    )

    async def _connection(self):
        """Connections are used again, as by the TLS proxy that stands before a real server."""
        while self.idle:
            since, reader, writer = self.idle.popleft()
            if time.perf_counter() - since < IDLE_SECONDS:
                return reader, writer
            writer.close()
        return await asyncio.open_connection("127.0.0.1", self.port)

    async def request(self, kind, path, body=None, due=None):
        """Gives the reply's JSON, or the address of a redirect."""
        due, sent = due or time.perf_counter(), "" if body is None else json.dumps(body)
        async with self.connections:
            reader, writer = await self._connection()
            writer.write(
                f"{'POST' if sent else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(sent)}\r\n\r\n"
                f"{sent}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            content = await reader.readexactly(int(LENGTH.search(head)[1]))
            if b"Connection: keep-alive" in head:
                self.idle.append((time.perf_counter(), reader, writer))
            else:
                writer.close()
        self.seconds[kind].append(time.perf_counter() - due)
        if head[9:12] == b"303":
            return head.partition(b"Location: ")[2].split()[0].decode()
        assert head[9:12] == b"200", f"{kind}: {head[9:12].decode()}"
        return json.loads(content) if b"application/json" in head else None

    async def vote(self, rater, due):
        position, score = rater.position, rater.scores[rater.position]
        rater.position += 1
        ballot = {"position": position, "score": score, "playback": CLEAN_PLAYBACK}
        state = await self.request(
            "vote", rater.path + "votes", ballot | {"display": HDR_DISPLAY}, due
        )
        self.acknowledged.append((rater.id, position, score))
        if state["step"] == "questionnaire":
            await self.request("finish", rater.path + "questionnaire", {"answers": {}})
        else:
            for clip in state["trial"]["next_clips"]:
                await self.request("clip", clip)

    async def arrive(self, study, raters, due):
        path = await self.request("enter", f"/rate/{study.public_id}/", {}, due)
        await self.request("step", path)
        await self.request("step", path + "resume", {"display": HDR_DISPLAY})
        await self.request("step", path + "consent", {"agreed": True, "device": "a laptop"})
        answers = [one.options.index(one.answer) for one in study.design.quiz]
        state = await self.request("step", path + "quiz", {"answers": answers})
        reply = await self.request("step", state["gate"])
        while reply["state"] == "open":
            message = {"turn": reply["turn"], "answer": await asyncio.to_thread(answer_for, reply)}
            reply = await self.request("step", reply["url"], message)
        trial = (await self.request("deal", path + "state"))["trial"]
        session = tokens.session_id(path.split("/")[2])
        known = Trial.objects.filter(session=session).order_by("position")
        scores = [
            50 if one is None else one async for one in known.values_list("expected", flat=True)
        ]
        for clip in trial["clips"] + trial["next_clips"]:
            await self.request("clip", clip)
        raters.append(Rater(session, path, 0, scores))

    async def _guarded(self, work):
        try:
            await asyncio.wait_for(work, PATIENCE_SECONDS)
        except (AssertionError, EOFError, OSError) as error:
            self.failures[repr(error)] += 1

    async def run(self, study, raters, votes_a_second, seconds):
        """`raters` is a queue. Its length over the rate is the time between a rater's votes."""
        start, session_length = time.perf_counter(), len(raters[0].scores)
        async with asyncio.TaskGroup() as tasks:
            for count in range(round(votes_a_second * seconds)):
                due = start + count / votes_a_second
                await asyncio.sleep(due - time.perf_counter())
                rater = raters.popleft()
                if rater.position + 1 < len(rater.scores):
                    raters.append(rater)
                tasks.create_task(self._guarded(self.vote(rater, due)))
                if count % session_length == 0:
                    tasks.create_task(self._guarded(self.arrive(study, raters, due)))

    def stored(self, after):
        """How many acknowledged votes are in the database once, as they were sent."""
        votes = Vote.objects.filter(pk__gt=after)
        found = Counter(votes.values_list("session", "trial__position", "score"))
        return sum(found[vote] == 1 for vote in self.acknowledged)
