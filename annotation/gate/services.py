"""Start a device check, take its answers, and judge the display again later."""

from collections.abc import Iterable
from dataclasses import asdict

from django.core import signing
from django.db import transaction
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse

from annotation.core.gate.device import display_faults, read_device
from annotation.core.gate.requirements import Requirements
from annotation.core.gate.run import Progress, Run
from annotation.models.gate import DeviceCheck

SALT = "annotation.gate"


def start_check(requirements: Requirements, remembered: Iterable[DeviceCheck] = ()) -> DeviceCheck:
    """Steps passed in the `remembered` checks are skipped if the device proves to be the same."""
    passes: dict[str, list[str]] = {}
    for earlier in remembered:
        for device, keys in earlier.as_run().lasting_passes().items():
            passes[device] = sorted({*passes.get(device, []), *keys})
    return DeviceCheck.objects.create(
        requirements=asdict(requirements), progress=asdict(Progress(remembered=passes))
    )


def check_url(check: DeviceCheck) -> str:
    return reverse("annotation:gate", args=[signing.Signer(salt=SALT).sign(str(check.pk))])


def _check_id(token: str) -> int:
    try:
        return int(signing.Signer(salt=SALT).unsign(token))
    except signing.BadSignature:
        raise Http404 from None


def find_check(token: str) -> DeviceCheck:
    return get_object_or_404(DeviceCheck, pk=_check_id(token))


def take_message(token: str, message: object) -> Run:
    check_id = _check_id(token)
    # The lock makes answers sent at once take turns, so that only one counts for a round.
    with transaction.atomic():
        check = get_object_or_404(DeviceCheck.objects.select_for_update(), pk=check_id)
        run = check.as_run()
        if run.take(message):
            check.record(run)
    return run


def recheck(check: DeviceCheck, report: object) -> list[str]:
    """Why the display that a browser now reports will not do. Empty if it will."""
    return display_faults(read_device(report), Requirements(**check.requirements))


def same_device(check: DeviceCheck, report: object) -> bool:
    return read_device(report).fingerprint == check.fingerprint
