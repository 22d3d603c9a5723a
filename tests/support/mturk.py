"""MTurk on loopback. Requests and replies are checked against botocore's service model."""

import json
import re
import secrets
import time
from decimal import Decimal
from functools import cache
from html import escape
from urllib.parse import parse_qsl, urlencode, urlparse
from xml.etree import ElementTree

import botocore.session

from tests.support.stand_in import Reply, StandIn

KEY, SECRET = "DUMMYKEYFORTESTS", "dummy-secret-for-tests"
TYPES = {
    "string": str,
    "integer": int,
    "long": int,
    "boolean": bool,
    "timestamp": int | float,
    "list": list,
    "structure": dict,
}


@cache
def service_model():
    return botocore.session.get_session().get_service_model("mturk")


def check(value, shape):
    """botocore's own validator leaves out patterns, maxima and enumerations."""
    rules, where = shape.metadata, f"{shape.name}: {value!r}"
    assert isinstance(value, TYPES[shape.type_name]), where
    if shape.type_name == "structure":
        assert set(shape.required_members) <= value.keys() <= shape.members.keys(), where
        for name, member in value.items():
            check(member, shape.members[name])
    elif shape.type_name == "list":
        for member in value:
            check(member, shape.member)
    else:
        size = len(value) if isinstance(value, str) else value
        assert rules.get("min", size) <= size <= rules.get("max", size), where
        assert value in rules.get("enum", [value]), where
        assert re.search(rules.get("pattern", ""), str(value)), where


def new_id(prefix="3"):
    return prefix + secrets.token_hex(7).upper() + "1"


def cents(amount):
    return int(Decimal(amount) * 100)


class RequestError(Exception):
    pass


class FakeMTurk(StandIn):
    page_size = 20

    def __init__(self):
        super().__init__()
        self.types, self.hits, self.assignments, self.qualifications = {}, {}, {}, {}
        self.bonuses, self.tokens, self.granted, self.blocked = [], {}, set(), set()
        self.accepted, self.returned_ids = {}, []
        self.balance, self.lists_lag = 1_000_000, False

    def environment(self):
        names = {"ENDPOINT": self.url, "WORKER_URL": self.url}
        names |= {"ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}
        return {f"NITJURY_MTURK_{name}": value for name, value in names.items()}

    def operation_of(self, request):
        return request.headers.get("X-Amz-Target", "").partition(".")[2] or request.path

    def failure(self, how):
        if how == "throttle":
            return Reply({"__type": "ThrottlingException", "message": "Rate exceeded"}, 400)
        return Reply({"__type": "ServiceFault", "Message": "Try again."}, 500)

    def answer(self, operation, request):
        if operation.startswith("/"):
            return self.worker_site(request)
        if f"Credential={KEY}/" not in request.headers["Authorization"]:
            return Reply({"__type": "UnrecognizedClientException", "message": "Invalid."}, 400)
        model, parameters = service_model().operation_model(operation), json.loads(request.body)
        check(parameters, model.input_shape)
        token = parameters.get("UniqueRequestToken")
        try:
            if token in self.tokens:
                raise RequestError(f"The idempotency token '{token}' has already been used.")
            result = getattr(self, operation)(**parameters) or {}
        except RequestError as error:
            return Reply({"__type": "RequestError", "Message": str(error)}, 400)
        if token:
            self.tokens[token] = operation
        check(result, model.output_shape)
        return Reply(result)

    def page(self, name, rows, MaxResults=10, NextToken="0", **_):
        start = int(NextToken)
        found = [] if self.lists_lag else list(rows)[start:][: min(MaxResults, self.page_size)]
        token = {"NextToken": str(start + len(found))} if found else {}
        return {name: found, "NumResults": len(found), **token}

    def pay(self, worker, purpose, amount, percent=20):
        total = amount + max(round(amount * percent / 100), 1)
        if total > self.balance:
            raise RequestError(f"Insufficient funds to pay {worker} with the key {KEY}.")
        self.balance -= total
        self.paid.append((worker, purpose, amount))

    def GetAccountBalance(self):
        return {"AvailableBalance": f"{self.balance / 100:.2f}"}

    def CreateHITType(self, **values):
        assert len(values["QualificationRequirements"]) <= 10
        known = next((name for name, one in self.types.items() if one == values), new_id())
        self.types[known] = values
        return {"HITTypeId": known}

    def CreateHITWithHITType(self, HITTypeId, LifetimeInSeconds, UniqueRequestToken=None, **values):
        url = urlparse(ElementTree.fromstring(values["Question"])[0].text)
        assert url.scheme == "https" or url.hostname in ("localhost", "127.0.0.1")
        hit = {"HITId": new_id(), "HITTypeId": HITTypeId, **self.types[HITTypeId], **values}
        self.hits[hit["HITId"]] = hit
        hit["Expiration"] = time.time() + LifetimeInSeconds
        return {"HIT": hit}

    def GetHIT(self, HITId):
        return {"HIT": self.hits[HITId]}

    def ListHITs(self, **paging):
        return self.page("HITs", self.hits.values(), **paging)

    def CreateAdditionalAssignmentsForHIT(self, HITId, NumberOfAdditionalAssignments, **_):
        hit = self.hits[HITId]
        if hit["MaxAssignments"] < 10 <= hit["MaxAssignments"] + NumberOfAdditionalAssignments:
            raise RequestError("HITs created with fewer than 10 assignments cannot grow to 10.")
        hit["MaxAssignments"] += NumberOfAdditionalAssignments

    def UpdateExpirationForHIT(self, HITId, ExpireAt):
        self.hits[HITId]["Expiration"] = ExpireAt

    def ListAssignmentsForHIT(self, HITId, **paging):
        if HITId not in self.hits:
            raise RequestError(f"Hit {HITId} does not exist.")
        rows = (one for one in self.assignments.values() if one["HITId"] == HITId)
        return self.page("Assignments", rows, **paging)

    def assignment(self, name, *statuses):
        found = self.assignments.get(name)
        if not found or (statuses and found["AssignmentStatus"] not in statuses):
            raise RequestError(f"This operation can be called with a status of: {statuses}")
        return found

    def GetAssignment(self, AssignmentId):
        return {"Assignment": self.assignment(AssignmentId)}

    def ApproveAssignment(self, AssignmentId, OverrideRejection=False):
        found = self.assignment(AssignmentId, "Submitted", *["Rejected"] * OverrideRejection)
        hit = self.hits[found["HITId"]]
        percent = 40 if hit["MaxAssignments"] >= 10 else 20
        self.pay(found["WorkerId"], "reward", cents(hit["Reward"]), percent)
        found["AssignmentStatus"] = "Approved"

    def RejectAssignment(self, AssignmentId, RequesterFeedback):
        assert RequesterFeedback
        self.assignment(AssignmentId, "Submitted")["AssignmentStatus"] = "Rejected"

    def SendBonus(self, UniqueRequestToken=None, **bonus):
        assert self.assignment(bonus["AssignmentId"])["WorkerId"] == bonus["WorkerId"]
        self.pay(bonus["WorkerId"], "bonus", cents(bonus["BonusAmount"]))
        self.bonuses.append(bonus)

    def ListBonusPayments(self, AssignmentId, **paging):
        rows = (one for one in self.bonuses if one["AssignmentId"] == AssignmentId)
        return self.page("BonusPayments", rows, **paging)

    def ListQualificationTypes(self, **paging):
        return self.page("QualificationTypes", self.qualifications.values(), **paging)

    def CreateQualificationType(self, **values):
        if values["Name"] in self.qualifications:
            raise RequestError("You have already created a QualificationType with this name.")
        self.qualifications[values["Name"]] = {"QualificationTypeId": new_id(), **values}
        return {"QualificationType": self.qualifications[values["Name"]]}

    def AssociateQualificationWithWorker(self, WorkerId, SendNotification=True, **_):
        assert not SendNotification, "The worker would get an e-mail."
        self.granted.add(WorkerId)

    def CreateWorkerBlock(self, WorkerId, Reason):
        self.blocked.add(WorkerId)

    def DeleteWorkerBlock(self, WorkerId, Reason=""):
        self.blocked.discard(WorkerId)

    # What workers do.

    @property
    def places(self):
        return sum(hit["MaxAssignments"] for hit in self.hits.values())

    def open_hits(self):
        taken = [one["HITId"] for one in [*self.accepted.values(), *self.assignments.values()]]
        return [
            hit
            for name, hit in self.hits.items()
            if hit["Expiration"] > time.time() and taken.count(name) < hit["MaxAssignments"]
        ]

    @property
    def is_recruiting(self):
        return bool(self.open_hits())

    def frame_url(self, hit, **query):
        url = ElementTree.fromstring(hit["Question"])[0].text
        return f"{url}?{urlencode({'hitId': hit['HITId'], **query})}"

    def preview(self):
        return self.frame_url(self.open_hits()[0], assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE")

    def accept(self, worker=None):
        """The ids of the worker and the assignment, and the frame's address."""
        hit, worker = self.open_hits()[0], worker or new_id("A")
        name = self.returned_ids.pop() if self.returned_ids else new_id()
        self.accepted[name] = {"AssignmentId": name, "WorkerId": worker, "HITId": hit["HITId"]}
        query = {"assignmentId": name, "workerId": worker, "turkSubmitTo": self.url}
        return worker, name, self.frame_url(hit, **query)

    def give_up(self, name):
        """The next worker gets the same assignment id."""
        self.returned_ids.append(self.accepted.pop(name)["AssignmentId"])

    time_out = give_up

    def submit(self, name, code=""):
        if name in self.accepted:
            self.assignments[name] = self.accepted.pop(name) | {"AssignmentStatus": "Submitted"}

    def auto_approve(self, name):
        self.ApproveAssignment(name)

    def status(self, name):
        return self.assignments[name]["AssignmentStatus"].lower()

    def worker_site(self, request):
        if request.path == "/mturk/externalSubmit":
            fields = dict(parse_qsl(request.body.decode()))
            assert request.method == "POST" and request.headers["Sec-Fetch-Dest"] == "iframe"
            assert len(fields) > 1, "MTurk takes no submission without an answer."
            self.submit(fields["assignmentId"])
            return Reply(b"<h1>Submitted</h1>")
        source = escape(request.query.get("frame", ""))
        return Reply(f'<iframe src="{source}" width="1000" height="700"></iframe>'.encode())

    def page_around(self, frame_url):
        return f"{self.url}/hit?{urlencode({'frame': frame_url})}"
