import json

import pytest
from django.core.management import CommandError

from sandbox import doctor
from sandbox.engine.box import Box, boxes
from tests.sandbox.driving import CALC, git, lay_out


def test_alice_gets_a_patch_in_the_terminal_with_no_server_running(alice, practice, leftovers, deputy, tmp_path):
    project, patch = lay_out(tmp_path / "project", CALC), tmp_path / "out.patch"
    typed = "what?\nr\ntry negative numbers\ny\nyes\n"

    said = deputy("tasks", "submit", "alice", "test add()", "--dir", project, "--output", patch, stdin=typed)

    assert "following your feedback: try negative numbers" in said
    assert "  | python3 -m unittest discover" in said
    assert [path.name for path in project.iterdir()] == ["calc.py"]
    git(project, "apply", patch)
    assert "test_edge_case" in (project / "test_calc.py").read_text()


def test_an_operator_lists_and_aborts_tasks(alice, bob, submit, deputy):
    submit(alice, task_id="nightly")
    submit(bob, task_id="nightly")

    with pytest.raises(CommandError, match="Say whose with --user"):
        deputy("tasks", "abort", "nightly")
    deputy("tasks", "abort", "nightly", "--user", "bob")

    listed = json.loads(deputy("tasks", "list", "--json"))
    assert [(row["user"], row["status"]) for row in listed] == [("bob", "aborted"), ("alice", "queued")]


def test_without_docker_each_command_names_the_fix(alice, practice, deputy, settings, tmp_path):
    settings.REDIS_URL, settings.DOCKER_HOST = "", f"unix://{tmp_path}/none.sock"
    for command in (["sandbox", "build"], ["sandbox", "reap"], ["tasks", "submit", "alice", "test add()"]):
        with pytest.raises(CommandError, match="Install and start it, or set DOCKER_HOST"):
            deputy(*command)
    assert [finding.fix for finding in doctor.check()] == ["Install and start it, or set DOCKER_HOST."]


def test_without_the_image_a_task_is_refused_with_the_fix(engine, alice, practice, deputy, settings):
    settings.REDIS_URL, settings.DEPUTY_SANDBOX_IMAGE = "", "deputy-never-built"
    with pytest.raises(CommandError, match="Run `deputy sandbox build`"):
        deputy("tasks", "submit", "alice", "test add()")


def test_the_reaper_removes_only_this_installations_leftovers(alice, leftovers, started, deputy):
    running = started(alice)
    ours = running.box.installation
    ended, foreign = Box(ours, "0" * 32), Box("another-installation", "1" * 32)
    try:
        for box in (running.box, ended, foreign):
            box.create_volume()
            box.start_holder()
        deputy("sandbox", "reap")
        assert boxes(ours) == {running.box}
        assert foreign.state(foreign.holder)["Running"]
    finally:
        for box in (running.box, ended, foreign):
            box.remove()
