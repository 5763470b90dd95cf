"""No input makes the API answer with a 5xx. FUZZ_EXAMPLES=200 makes it a deep run."""

import copy
import json
import os
from collections import defaultdict
from datetime import timedelta
from functools import cached_property
from urllib.parse import quote, urlencode

import pytest
import requests
import schemathesis
from django.core.files.base import ContentFile
from django.utils import timezone
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from approvals.models import StandingPermission
from assistant.demo.model import Calls, Say
from assistant.demo.model.rules.turn import said
from assistant.identity import keys
from assistant.schedules.models import Schedule
from sandbox import decisions, journal
from tests.sandbox.driving import request as task_request
from tests.support.calls import mail

pytestmark = pytest.mark.scaled

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
# What a database, a JSON column or a date refuses. The last two are cursors in form.
TEXTS = ["a\x00b", "a\ud800b", "9" * 40, "1_a\x00\udfff", f"{'9' * 18}_{'f' * 32}"]
SCHEDULE = {"prompt": "Hello", "cron": "0 0 29 2 *", "name": "Leap", "timezone": "Asia/Tokyo"}
NUMBERS = [10**40, -(10**40), 1e308, float("nan")]


@pytest.fixture(scope="module", autouse=True)
def roomy_and_without_docker(tmp_path_factory):
    """Tasks are queued but never start, and no limit answers in place of the code behind it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.mktemp('docker')}/none")
        for limit in ("MESSAGES_PER_MINUTE", "SANDBOX_QUEUED", "SANDBOX_QUEUED_PER_USER"):
            patch.setenv(f"DEPUTY_{limit}", "100000")
        yield


class Things:
    """Alice's own objects, so that inputs get past the 404. Each is made when it is first needed."""

    def __init__(self, api, start_task):
        self.api, self.start_task = api, start_task

    @cached_property
    def run(self):
        return self.api.send("POST", "/invocations", json={"message": "Mail Ann"}).json()

    @cached_property
    def approval(self):
        return self.api.send("GET", f"/api/approvals/{self.run['approvals'][0]['id']}").json()

    @cached_property
    def decision(self):
        with journal.locked(self.start_task()) as task:
            journal.change(task, plan="1. Write it.", host="elsewhere")
            return decisions.ask(task, decisions.Question.for_plan(task))

    @cached_property
    def artifact(self):
        file = ContentFile(b"1. Write it.", "plan.md")
        return self.decision.task.artifacts.create(type="plan", filename=file.name, file=file, size=file.size)

    @cached_property
    def schedule(self):
        Schedule.objects.all().delete()  # A person can have only so many.
        return self.api.send("POST", "/api/schedules", json=self.good_body("POST /api/schedules")).json()

    @cached_property
    def permission(self):
        fields = {
            "action": "send_email",
            "title": "Send a mail",
            "limit": {"account": "", "changes": [], "recipients": ["ann@contoso.example"]},
            "most_uses": 1,
        }
        return StandingPermission.objects.create(user=self.api.user, expires_at=timezone.now() + timedelta(1), **fields)

    def real(self, name, path=""):
        return {
            "kind": lambda: "approval",
            "schedule_id": lambda: self.schedule["id"],
            "conversation_id": lambda: self.run["conversation_id"],
            "run_id": lambda: self.run["run_id"],
            "id": lambda: str(self.permission.pk) if "/permissions/" in path else self.approval["id"],
            "digest": lambda: self.approval["digest"],
            "task_id": lambda: self.decision.task.name,
            "decision_id": lambda: str(self.decision.approval_id),
            "artifact_id": lambda: str(self.artifact.pk),
        }[name]()

    def good_body(self, label):
        """One that is accepted, with as many fields as can go together."""
        return {
            "POST /invocations": lambda: {"message": "Hi", "conversation_id": "", "client_message_id": ""},
            "POST /api/conversations": lambda: {"title": "Lunch"},
            "PATCH /api/conversations/{conversation_id}": lambda: {"title": "Lunch"},
            "POST /api/approvals/{id}/decision": lambda: {
                "decision": "reject",
                "digest": self.real("digest"),
                "comment": "No.",
            },
            "POST /api/approvals/{id}/edit": lambda: {"arguments": mail(body="One.")[1], "digest": self.real("digest")},
            "POST /api/approvals/{id}/draft": lambda: {"digest": self.real("digest")},
            "POST /api/files": lambda: {"name": "notes.txt", "text": "Lunch"},
            "POST /api/schedules": lambda: SCHEDULE,
            "PATCH /api/schedules/{schedule_id}": lambda: SCHEDULE,
            "POST /tasks/{task_id}/follow-ups": lambda: {"instructions": "Also this.", "task_id": "again"},
            "POST /tasks": lambda: task_request(
                metadata={"note": "a", "count": 1},
                opencode_profile={"skills": {"style": "Be brief."}},
                env_policy={"extra_env": {"COLOUR": "blue"}},
                resource_limits={"cpu": 1, "memory": "1Gi", "pids": 64, "timeout_sec": 60},
                hitl_policy={"decision_timeout_sec": 60},
            ),
            "POST /tasks/{task_id}/decisions": lambda: {
                "decision_id": self.real("decision_id"),
                "choice": "revise",
                "feedback": "Shorter.",
                "idempotency_key": "1",
            },
        }[label]()


class Api:
    def __init__(self, site, session, user, start_task):
        self.site, self.session, self.user, self.start_task = site, session, user, start_task
        self.things = Things(self, start_task)
        self.statuses, self.faults = defaultdict(set), []
        self.schema = schemathesis.openapi.from_dict(self.send("GET", "/openapi.json").json())
        self.schema.config.generation.update(with_security_parameters=False)
        self.operations = [result.ok() for result in self.schema.get_all_operations()]

    def send(self, method, path, **options):
        return self.session.request(method, self.site.url + path, timeout=60, **options)

    def probe(self, operation, **request):
        with self.session.request(**request | {"timeout": 60, "stream": True, "allow_redirects": False}) as response:
            # A running task's events never end.
            text = "" if operation.path.endswith("/events") and response.ok else response.text
        self.statuses[operation.label].add(response.status_code)
        if response.status_code >= 500 or '"code": "unavailable"' in text:
            self.faults.append(ascii((operation.label, response.status_code, request))[:600])
        if response.ok and operation.method != "get" and operation.path not in ("/tasks", "/api/conversations"):
            self.things = Things(self, self.start_task)  # It may have been used up.
        return response.status_code


@pytest.fixture
def api(site, practice, alice, connect, started, settings):
    settings.DEPUTY_SANDBOX_QUEUED = settings.DEPUTY_SANDBOX_QUEUED_PER_USER = 100_000
    connect(alice, "microsoft")
    practice.model.default = lambda body: Calls(mail()) if said(body["messages"][-1])[0] == "Mail Ann" else Say("OK.")
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {keys.create(alice, ['chat', 'approve', 'tasks'])[1]}"
        yield Api(site, session, alice, lambda: started(alice, mode="plan_first"))


def test_what_schemathesis_makes_of_the_specification_gets_no_5xx(api):
    for operation in api.operations:
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.just(operation), cases, st.sampled_from([True, True, True, False]))
        def check(operation, case, with_real_ids):
            if with_real_ids:
                case.path_parameters = {
                    name: api.things.real(name, operation.path) for name in case.path_parameters or ()
                }
                if isinstance(case.body, dict):
                    named = case.body.keys() & {"conversation_id", "digest", "decision_id"}
                    case.body = case.body | {name: api.things.real(name) for name in named}
            api.probe(operation, **case.as_transport_kwargs(base_url=api.site.url))

        check()

    assert not api.faults
    assert len(api.statuses) == len(api.operations)
    assert not any(401 in statuses for statuses in api.statuses.values())


def test_nul_lone_surrogates_and_huge_numbers_in_each_place_of_a_good_request_get_no_5xx(api):
    def good(operation):
        return {
            "path": {each.name: api.things.real(each.name, operation.path) for each in operation.path_parameters},
            "query": {each.name: "" for each in operation.query},
            "body": api.things.good_body(operation.label) if operation.body else None,
        }

    def send(operation, parts):
        path = operation.path.format_map({name: quote(_bytes(value), safe="") for name, value in parts["path"].items()})
        query = urlencode({name: _bytes(value) for name, value in parts["query"].items() if value})
        body = {"data": parts["body"] and json.dumps(parts["body"])}
        if path == "/api/files":
            name, text = map(_bytes, parts["body"].values())
            part = b'--x\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\n%s\r\n--x--\r\n'
            body = {"data": part % (name, text), "headers": {"Content-Type": "multipart/form-data; boundary=x"}}
        return api.probe(operation, method=operation.method, url=f"{api.site.url}{path}?{query}", **body)

    for operation in api.operations:
        # Else the spoiled ones would prove nothing. A task that runs cannot be deleted, nor a waiting run retried.
        assert send(operation, good(operation)) in (200, 201, 204, 409), operation.label
        for place, value in _leaves(good(operation)):
            for poison in TEXTS if isinstance(value, str) else NUMBERS:
                send(operation, _with(good(operation), place, poison))

    assert not api.faults


def _bytes(text):
    return text.encode(errors="surrogatepass")


def _leaves(value, place=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*place, key))
    elif value is not None:
        yield place, value


def _with(parts, place, value):
    inner = parts = copy.deepcopy(parts)
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    return parts
