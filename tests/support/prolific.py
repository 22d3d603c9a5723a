"""Prolific on loopback. Requests and replies are checked against its OpenAPI description."""

import base64
import hashlib
import hmac
import json
import re
import secrets
import time
from decimal import Decimal
from functools import cache
from urllib.parse import urlencode

import yaml
from jsonschema import Draft202012Validator

from tests.support.stand_in import Reply, StandIn

TOKEN, WEBHOOK_SECRET = "dummy-token-for-tests", "dummy-webhook-secret"
WORKSPACE, PROJECT = "a" * 24, "b" * 24
HOLDS_A_PLACE = ("ACTIVE", "AWAITING REVIEW", "APPROVED")
TRANSITIONS = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "START"): "ACTIVE",
    ("PAUSED", "STOP"): "COMPLETED",
    ("AWAITING REVIEW", "START"): "ACTIVE",
}


@cache
def load_description(path):
    description = yaml.load(path.read_text(), yaml.CSafeLoader)
    # As written, "exactly one of integer and number" admits no whole number at all.
    for bound in ("Lower", "Upper"):
        schema = description["components"]["schemas"][f"RangeFilterSelectedRange{bound}"]
        schema["anyOf"] = schema.pop("oneOf")
    return description


def new_id():
    return secrets.token_hex(12)


def only(row, names):
    return {name: row[name] for name in names.split()}


class ApiError(Exception):
    def __init__(self, detail, status=400):
        self.body = {"status": status, "error_code": 140000, "title": "Error", "detail": detail}


class FakeProlific(StandIn):
    page_size = 20

    def __init__(self, description_path):
        super().__init__()
        self.description = load_description(description_path)
        self.studies, self.submissions, self.bulks, self.groups = {}, {}, {}, {}
        self.subscriptions, self.queued_bonuses = {}, []
        self.balance, self.next_host = 1_000_000, self.url

    def environment(self):
        names = {"ENDPOINT": self.url, "APP_URL": self.url, "TOKEN": TOKEN}
        names |= {"WORKSPACE": WORKSPACE, "PROJECT": PROJECT, "WEBHOOK_SECRET": WEBHOOK_SECRET}
        return {f"NITJURY_PROLIFIC_{name}": value for name, value in names.items()}

    def operation_of(self, request):
        """Such as "post_studies_id_transition"."""
        path = re.sub("[0-9a-f]{24}", "id", request.path.removeprefix("/api/v1")).rstrip("/")
        return request.method.lower() + re.sub("[/-]", "_", path)

    def failure(self, how):
        return Reply({"error": ApiError(how).body}, 429 if how == "throttle" else 502)

    def resolved(self, schema):
        name = schema.get("$ref", "").rpartition("/")[2]
        return self.description["components"]["schemas"].get(name, schema)

    def check(self, value, described, extra=()):
        schema = self.resolved(described["content"]["application/json"]["schema"])
        Draft202012Validator(schema | {"components": self.description["components"]}).validate(
            value
        )
        if isinstance(value, dict):
            assert value.keys() <= {*schema["properties"], *extra}, value

    def contract_of(self, request):
        wanted = re.sub("[0-9a-f]{24}", "{}", request.path)
        paths = self.description["paths"]
        template = next(one for one in paths if re.sub(r"\{\w+\}", "{}", one) == wanted)
        return paths[template][request.method.lower()]

    def check_query(self, query, contract):
        allowed = set()
        for one in (one for one in contract["parameters"] if one["in"] == "query"):
            # An object is spread over the query, one parameter for each property.
            forms = self.resolved(one["schema"]).get("oneOf", [])
            names = {name for form in forms for name in self.resolved(form).get("properties", [])}
            allowed |= (names := names or {one["name"]})
            assert not one.get("required") or names & query.keys(), one["name"]
        assert query.keys() <= allowed, query

    def answer(self, operation, request):
        if not request.path.startswith("/api/"):
            if code := request.query.get("cc"):
                self.submit(self.signed_in, code)
            return Reply(b"<h1>Your submissions</h1>")
        contract, body = self.contract_of(request), json.loads(request.body or "{}")
        self.check_query(request.query, contract)
        if "requestBody" in contract:
            self.check(body, contract["requestBody"])
        ids = re.findall("[0-9a-f]{24}", request.path)
        try:
            if (given := request.headers["Authorization"]) != f"Token {TOKEN}":
                raise ApiError(f"Invalid: {given}", 401)
            result = getattr(self, operation)(*ids, **request.query, **body)
        except ApiError as error:
            return Reply({"error": error.body}, error.body["status"])
        reply = result if isinstance(result, Reply) else Reply(result)
        reply.status = int(min(contract["responses"]))
        # The description leaves the paging links out of its lists.
        self.check(reply.body, contract["responses"][str(reply.status)], extra=["_links"])
        self.settle_studies()
        return reply

    def page(self, rows, path, page=1, page_size=20, **query):
        rows, number, size = list(rows), int(page), min(int(page_size), self.page_size)
        if number > 1 and (number - 1) * size >= len(rows):
            self.violations.append("Asked for the page past the end.")
            raise ApiError("Invalid page.", 404)
        link = f"{self.next_host}/api/v1/{path}/?{urlencode(query | {'page': number + 1})}"
        links = {"next": {"href": link if number * size < len(rows) else None}}
        return {"results": rows[(number - 1) * size : number * size], "_links": links}

    def with_fees(self, cents):
        return cents * 4 / 3

    def pay(self, submission, purpose, cents):
        self.balance -= round(self.with_fees(cents))
        self.paid.append((submission["participant"], purpose, cents))

    def get_workspaces_id_balance(self, workspace):
        return {"currency_code": "GBP", "available_balance": self.balance}

    def post_study_cost_calculator(self, reward, total_available_places):
        return {"total_cost": self.with_fees(reward * total_available_places)}

    def post_studies(self, **study):
        minutes = study["estimated_completion_time"]
        assert study["reward"] * 60 >= 600 * minutes
        assert study["maximum_allowed_time"] >= 2 + 2 * minutes + 2 * minutes**0.5
        study |= {"id": new_id(), "status": "UNPUBLISHED"}
        self.studies[study["id"]] = study
        return study

    def get_projects_id_studies(self, project, **paging):
        rows = (only(one, "id name internal_name status") for one in self.studies.values())
        return self.page(rows, f"projects/{project}/studies", **paging)

    def get_studies_id(self, name):
        return self.studies[name]

    def patch_studies_id(self, name, /, **changes):
        study = self.studies[name]
        if study["status"] != "UNPUBLISHED":
            if changes.keys() - {"total_available_places", "completion_codes"}:
                raise ApiError("These fields of a published study cannot be changed.")
            before = study["total_available_places"]
            after = changes.get("total_available_places", before)
            assert after >= before
            if after > before and study["status"] in ("COMPLETED", "AWAITING REVIEW"):
                study["status"] = "ACTIVE"
        study |= changes
        return study

    def post_studies_id_transition(self, name, action):
        study = self.studies[name]
        if (study["status"], action) not in TRANSITIONS:
            raise ApiError(f"A study that is {study['status']} cannot {action}.")
        if action == "PUBLISH" and self.balance < self.with_fees(study["reward"]):
            raise ApiError(f"Insufficient funds for the token {TOKEN}.")
        study["status"] = TRANSITIONS[study["status"], action]
        return study

    def get_submissions(self, study, **paging):
        rows = (
            only(one, "id status started_at")
            | {"participant_id": one["participant"], "has_siblings": False}
            for one in self.submissions.values()
            if one["study_id"] == study
        )
        return self.page(rows, "submissions", study=study, **paging)

    def get_submissions_id(self, name):
        if name not in self.submissions:
            raise ApiError("Not found.", 404)
        return self.submissions[name]

    def post_submissions_id_transition(self, name, action, message="", rejection_category=""):
        submission = self.submissions[name]
        status = {"APPROVE": "APPROVED", "REJECT": "REJECTED"}[action]
        assert action == "APPROVE" or (len(message) >= 100 and rejection_category)
        if submission["status"] != status:
            if submission["status"] not in ("AWAITING REVIEW", "TIMED-OUT"):
                raise ApiError(f"The submission of {submission['participant']} is not in review.")
            submission["status"] = status
            if action == "APPROVE":
                self.pay(submission, "reward", self.studies[submission["study_id"]]["reward"])
        return only(submission, "id participant started_at status study_id")

    def post_submissions_id_request_return(self, name, request_return_reasons):
        self.submissions[name]["return_requested"] = "2026-01-01T12:30:00Z"
        return only(self.submissions[name], "id status participant return_requested")

    def post_submissions_bonus_payments(self, study_id, csv_bonuses):
        name, amount = csv_bonuses.split(",")
        assert self.submissions[name]["study_id"] == study_id
        self.bulks[bulk := new_id()] = self.submissions[name], int(Decimal(amount) * 100)
        return {"id": bulk, "total_amount": self.with_fees(self.bulks[bulk][1])}

    def post_bulk_bonus_payments_id_pay(self, bulk):
        """Each call pays again, and only later."""
        self.queued_bonuses.append(self.bulks[bulk])
        return "The request to pay has been accepted."

    def land_late_calls(self):
        super().land_late_calls()
        while self.queued_bonuses:
            submission, cents = self.queued_bonuses.pop()
            submission["bonus_payments"].append(cents)
            self.pay(submission, "bonus", cents)

    def get_participant_groups(self, workspace_id, active):
        return {"results": [only(one, "id name") for one in self.groups.values()]}

    def post_participant_groups(self, workspace_id, name):
        self.groups[group] = {"id": (group := new_id()), "name": name, "members": set()}
        return only(self.groups[group], "id name")

    def post_participant_groups_id_participants(self, group, participant_ids):
        self.groups[group]["members"] |= set(participant_ids)
        return {"results": [{"participant_id": one} for one in self.groups[group]["members"]]}

    def get_hooks_subscriptions(self, workspace_id):
        return {"results": [one for one in self.subscriptions.values() if one["is_enabled"]]}

    def post_hooks_subscriptions(self, **subscription):
        subscription |= {"id": new_id(), "is_enabled": False}
        self.subscriptions[subscription["id"]] = subscription
        return Reply({"results": [subscription]}, headers={"X-Hook-Secret": subscription["id"]})

    def post_hooks_subscriptions_id(self, name, secret):
        self.subscriptions[name]["is_enabled"] = secret == name
        return self.subscriptions[name]

    def webhook(self, resource, secret=WEBHOOK_SECRET):
        """The body and the headers of an event."""
        body = json.dumps({"event_type": "submission.status.change", "resource_id": resource})
        stamp = str(int(time.time()))
        digest = hmac.new(secret.encode(), (stamp + body).encode(), hashlib.sha256).digest()
        signature = base64.b64encode(digest).decode()
        return body, {
            "X-Prolific-Request-Timestamp": stamp,
            "X-Prolific-Request-Signature": signature,
        }

    # What participants do.

    @property
    def study(self):
        """The one published last."""
        return [one for one in self.studies.values() if one["status"] != "UNPUBLISHED"][-1]

    @property
    def places(self):
        published = (one for one in self.studies.values() if one["status"] != "UNPUBLISHED")
        return sum(one["total_available_places"] for one in published)

    @property
    def granted(self):
        return set().union(*(group["members"] for group in self.groups.values()))

    def count(self, study, *statuses):
        mine = (one for one in self.submissions.values() if one["study_id"] == study["id"])
        return sum(one["status"] in statuses for one in mine)

    @property
    def is_recruiting(self):
        free = self.count(self.study, *HOLDS_A_PLACE) < self.study["total_available_places"]
        return free and self.study["status"] == "ACTIVE"

    def settle_studies(self):
        for study in self.studies.values():
            handed_in = self.count(study, "AWAITING REVIEW", "APPROVED")
            if study["status"] == "ACTIVE" and handed_in >= study["total_available_places"]:
                study["status"] = "AWAITING REVIEW"
            if study["status"] == "AWAITING REVIEW" and not self.count(study, "AWAITING REVIEW"):
                study["status"] = "COMPLETED"

    def accept(self, worker=None):
        """The ids of the participant and the submission, and the address that they are sent to."""
        assert self.is_recruiting
        worker, name, url = worker or new_id(), new_id(), self.study["external_study_url"]
        self.signed_in = name
        self.submissions[name] = {
            "id": name,
            "participant": worker,
            "study_id": self.study["id"],
            "status": "ACTIVE",
            "started_at": "2026-01-01T12:00:00Z",
            "bonus_payments": [],
        }
        values = {"PROLIFIC_PID": worker, "STUDY_ID": self.study["id"], "SESSION_ID": name}
        return worker, name, re.sub(r"\{\{%(\w+)%\}\}", lambda found: values[found[1]], url)

    def give_up(self, name):
        self.submissions[name]["status"] = "RETURNED"

    def time_out(self, name):
        self.submissions[name]["status"] = "TIMED-OUT"

    def submit(self, name, code="NOCODE"):
        submission = self.submissions[name]
        if submission["status"] != "ACTIVE":
            return
        study = self.studies[submission["study_id"]]
        submission |= {"status": "AWAITING REVIEW", "entered_code": code}
        for action in (
            a for c in study["completion_codes"] if c["code"] == code for a in c["actions"]
        ):
            assert action["action"] != "AUTOMATICALLY_APPROVE"
            if action["action"] == "FIXED_SCREEN_OUT_PAYMENT":
                submission["status"] = "SCREENED OUT"
                self.pay(submission, "screen-out", action["fixed_screen_out_reward"])
                if self.count(study, "SCREENED OUT") >= action["slots"]:
                    study["status"] = "PAUSED"
        self.settle_studies()

    def auto_approve(self, name):
        self.post_submissions_id_transition(name, "APPROVE")

    def status(self, name):
        return self.submissions[name]["status"].lower().replace("awaiting review", "submitted")
