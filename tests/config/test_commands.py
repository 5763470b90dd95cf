import json
from datetime import timedelta

import pytest
import time_machine
from django.core.management import CommandError
from django.utils import timezone

from assistant.monitoring import tasks
from config import doctor
from tests.support.installation import Installation
from tests.support.services import free_port


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["users", "list"], {"DEPUTY_LEASE_SECONDS": "soon"}, "DEPUTY_LEASE_SECONDS must be a whole number"),
        (["users", "list"], {"DEPUTY_LOG_LEVEL": "verbose"}, "DEPUTY_LOG_LEVEL must be DEBUG, INFO"),
        (["users", "list"], {"DATABASE_URL": "postgresql://me:a/b@127.0.0.1/deputy"}, "DATABASE_URL is malformed"),
        (["users", "list"], {"REDIS_URL": "redis://:12#b@127.0.0.1"}, "REDIS_URL is malformed"),
        (["worker"], {}, "needs REDIS_URL"),
        (["serve", "--port", "99999"], {}, "Cannot listen"),
        (["serve", "--port", "eighty"], {}, "invalid int value"),
        (["chat", "nobody", "Hello"], {}, "no user named 'nobody'"),
        (["serve", "--port", "0"], {"DEPUTY_EXTENSIONS": "absent"}, "absent cannot be imported"),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_one_line_and_a_non_zero_exit(tmp_path, arguments, variables, cause):
    result = Installation(tmp_path, scaled=False, **variables).run(*arguments, check=False)
    assert result.returncode
    [line] = result.stderr.splitlines()
    assert cause in line


def test_doctor_passes_what_works(deputy, practice, root):
    tasks.heartbeat()
    findings = {finding["part"]: finding["state"] for finding in json.loads(deputy("doctor", "--json"))}
    assert (findings["Database"], findings["Queue"], findings["Model"]) == ("ok", "ok", "ok")


@pytest.mark.parametrize("scaled", [True, False])
def test_doctor_misses_the_workers_only_where_they_are_processes_of_their_own(db, settings, scaled):
    def states():
        return [finding.state for finding in doctor.check() if finding.part == "Scheduler"]

    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}" if scaled else ""
    seen = states()
    tasks.heartbeat()
    seen += states()
    with time_machine.travel(timezone.now() + timedelta(minutes=3)):
        seen += states()
    assert seen == (["failed", "ok", "failed"] if scaled else [])


def test_doctor_names_a_model_that_refuses_the_key(deputy, practice, root, settings):
    tasks.heartbeat()
    settings.DEPUTY_LLM_KEY = "wrong"
    with pytest.raises(CommandError, match="Not working: Model"):
        deputy("doctor")


@pytest.mark.slow
def test_doctor_names_the_fix_for_a_database_that_is_down(tmp_path):
    down = Installation(tmp_path, DATABASE_URL=f"postgresql://deputy:hunter2@127.0.0.1:{free_port()}/deputy")
    result = down.run("doctor", check=False)
    assert (result.returncode, "Fix: Check DATABASE_URL" in result.stdout) == (1, True)
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["policy", "add", "send_email", "--decider", "group:équipe"],
        ["policy", "add", "send_email", "--decider", "deny", "--for", "équipe"],
        ["budgets", "set", "5", "--group", "équipe"],
        ["models", "add", "local", "--url", "https://model.example/v1", "--model", "m", "--group", "équipe"],
    ],
)
def test_every_command_finds_a_group_whatever_the_case_of_its_letters(deputy, db, command):
    deputy("groups", "add", "Équipe")
    deputy(*command)
    assert "Équipe" in deputy(command[0], "list")
