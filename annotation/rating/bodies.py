"""The JSON bodies that the rater's API takes."""

import json
import math
from functools import cache
from typing import Any

from django.http import HttpRequest
from rest_framework import serializers

from annotation.models import ClipReport, Vote
from common.refusal import Refusal

MAX_BYTES = 100_000


class Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if type(data) not in (int, float) or not math.isfinite(super().to_internal_value(data)):
            self.fail("invalid")
        return float(data)


def _count(required: bool = False) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=10**6, required=required)


def _seconds() -> Number:
    return Number(min_value=0, max_value=10**6, required=False)


class Body(serializers.Serializer[Any]):
    @classmethod
    @cache
    def _shared(cls) -> "Body":
        """Building the fields costs more than checking a body, and checking keeps no state."""
        return cls()

    @classmethod
    def read(cls, request: HttpRequest) -> dict[str, Any]:
        if len(request.body) > MAX_BYTES:
            raise Refusal(f"The request is over {MAX_BYTES:,} bytes. Send a shorter one.")
        try:
            return cls._shared().run_validation(json.loads(request.body))
        except (ValueError, RecursionError):
            raise Refusal("The request is not valid JSON. Send a JSON object.") from None
        except serializers.ValidationError as error:
            raise Refusal(f"The request is not valid: {json.dumps(error.detail)[:300]}") from None


class ResumeBody(Body):
    display = serializers.DictField()


class ConsentBody(Body):
    agreed = serializers.BooleanField()
    device = serializers.CharField(max_length=2000, allow_blank=True, default="")


class QuizBody(Body):
    answers = serializers.ListField(child=_count(required=True))
    attempt = _count()


class PlaybackBody(Body):
    frames = _count(required=True)
    dropped = _count()
    stalls = _count()
    hidden = _count()
    replays = serializers.ListField(
        child=serializers.ChoiceField(Vote.Fault.values), max_length=100, required=False
    )
    width = _count()
    height = _count()
    drift = _seconds()
    decision_seconds = _seconds()


class VoteBody(Body):
    position = _count(required=True)
    score = Number()
    playback = PlaybackBody()
    display = serializers.DictField(default=None)


class ReportBody(Body):
    position = _count(required=True)
    reason = serializers.ChoiceField(ClipReport.Reason.choices)
    comment = serializers.CharField(max_length=500, allow_blank=True, default="")


class QuestionnaireBody(Body):
    answers = serializers.DictField(child=serializers.CharField(max_length=2000, allow_blank=True))
