"""schemathesis against the app in this process. FUZZ_EXAMPLES and FUZZ_SEED give a longer run.

The user is no administrator and no job runs, so no generated path or address is ever opened.
"""

import os
from random import Random

import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi.checks import response_schema_conformance

from aggregation.models import Release, Scoring
from annotation.channels.services import create_channel
from annotation.models import Channel
from ingest.models import Collection
from models_eval.models import Board
from studies import services
from studies.models import Study
from tests.api.routes import api_routes

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 2))
SEED = int(os.environ.get("FUZZ_SEED", 0))
REFERENCES = {"collection": Collection, "release": Release, "board": Board, "pilot": Scoring}


@pytest.fixture
def schema():
    # As Django's test client does, so that a request does not end the test's transaction.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/openapi.json", get_wsgi_application())
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


@pytest.mark.timeout(0)
def test_no_request_brings_a_server_error(owned, api, researcher, schema):
    random, statuses, failures = Random(SEED), [], {}
    rows = {model: [row] for model, row in owned.items()}
    draft, closed = (services.clone(owned[Study], researcher) for _ in range(2))
    services.launch(closed)
    services.close(closed)
    rows[Study] += [draft, closed]
    rows[Channel] += [create_channel(draft, one) for one in Channel.Provider.values]
    models = {route.template.replace("{pk}", "{id}"): route.model for route in api_routes()}

    def aim(case):
        """Generated ids would name no row, and so reach little code."""
        if case.path_parameters and random.random() < 0.9:
            row = random.choice(rows[models[case.path]])
            case.path_parameters = {"id": row.pk, "name": str(row)}
        if isinstance(case.body, dict) and random.random() < 0.9:
            real = {name: owned[model].pk for name, model in REFERENCES.items()}
            real |= {"studies": [closed.pk], "members": []}
            case.body |= {name: real[name] for name in case.body if name in real}

    for found in schema.get_all_operations():
        operation = found.ok()
        cases = operation.as_strategy()
        if operation.body or operation.query:
            cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)

        @seed(SEED)
        @settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(cases)
        def call(case):
            aim(case)
            with transaction.atomic():
                response = case.call(headers={"Authorization": f"Bearer {api.token}"})
                transaction.set_rollback(True)
            statuses.append(response.status_code)
            try:
                case.validate_response(
                    response, checks=[not_a_server_error, response_schema_conformance]
                )
            except FailureGroup as group:
                failures[case.method, case.path] = (
                    f"{group.exceptions[0]!s:.300} {case.query} {case.body}"
                )

        call()

    succeeded = sum(status < 300 for status in statuses)
    print(f"{len(statuses)} requests, of which {succeeded} succeeded")
    assert not failures, "\n".join(map(str, failures.items()))
    assert succeeded > len(statuses) / 4
