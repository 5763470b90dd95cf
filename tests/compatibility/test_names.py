"""Whatever the release offered by name is still there. released.yaml is the list."""

import inspect
import itertools
import json
import os
import pkgutil
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pydantic
import yaml
from django.core import management
from django.urls import Resolver404, resolve
from django.utils import translation

from assistant.agent import catalog
from config.api import api
from config.celery import app
from tests.support.databases import CHECKOUT

RELEASED = yaml.safe_load(Path(__file__).with_name("released.yaml").read_text())

VARIABLES_READ = """
import json, os

class Noting(dict):
    def get(self, name, default=None):
        read.append(name)
        return super().get(name, default)

read, os.environ = [], Noting(os.environ)
import config.settings
print(json.dumps(read))
"""


def test_documented_imports_work_and_take_their_arguments():
    for name, arguments in RELEASED["imports"].items():
        found = pkgutil.resolve_name(name)
        if arguments:
            assert set(arguments) - set(inspect.signature(found).parameters) == set(), name


def test_each_command_takes_all_of_its_flags_and_can_do_without_the_optional_ones():
    def lines(usage):
        words = [word.strip("{}").split(",") for word in usage.split()]
        return [
            ["1" if word.isupper() or word == "rule" else word for word in line] for line in itertools.product(*words)
        ]

    for usage in RELEASED["commands"]:
        name = usage.split()[0]
        parser = management.load_command_class(management.get_commands()[name], name).create_parser("deputy", name)
        for line in lines(re.sub(r"[][]", "", usage)) + lines(re.sub(r"\[.*?]", "", usage)):
            parser.parse_args(line[1:])


def test_each_variable_is_still_read():
    variables = os.environ | {"DATABASE_URL": "postgresql:///unused"}  # Some are read for PostgreSQL alone.
    read = subprocess.check_output([sys.executable, "-c", VARIABLES_READ], cwd=CHECKOUT, env=variables)
    assert set(RELEASED["settings"]) - set(json.loads(read)) == set()


def test_the_api_has_each_route_with_its_parameters():
    def shape(route):
        return re.sub(r"\{\w+}", "{}", route)

    routes = {
        shape(f"{method.upper()} {path}"): {each["name"] for each in operation.get("parameters", ())}
        for path, methods in api.get_openapi_schema(path_prefix="/")["paths"].items()
        for method, operation in methods.items()
    }
    assert {shape(route) for route in RELEASED["api"]} - set(routes) == set()
    for route, parameters in RELEASED["api"].items():
        assert set(parameters) - routes[shape(route)] == set(), route


def test_each_page_keeps_its_address():
    def found(route):
        path = re.sub(r"<(int|path):\w+>", "1", re.sub(r"<uuid:\w+>", str(uuid.UUID(int=1)), route))
        try:
            return resolve(re.sub(r"<.*?>", "github", path)).func.__name__ != "catch_all_view"
        except Resolver404:
            return False

    assert not found("/admin/nothing/here/")
    assert [route for route in RELEASED["pages"] if not found(route)] == []


def test_each_tool_takes_its_arguments():
    def refused(tool, argument):
        try:
            tool.args.model_validate({argument: "1"})
        except pydantic.ValidationError as error:
            return any(fault["type"] == "extra_forbidden" for fault in error.errors())
        return False

    tools = {tool.name: tool for module in catalog.modules() for tool in getattr(module, "TOOLS", ())}
    tools |= {tool.name: tool for agent in catalog.agents().values() for tool in agent.tools}
    assert set(RELEASED["agents"]) - set(catalog.agents()) == set()
    assert set(RELEASED["tools"]) - set(tools) == set()
    assert refused(tools["send_email"], "no_such_argument")
    for name, arguments in RELEASED["tools"].items():
        assert [argument for argument in arguments if refused(tools[name], argument)] == [], name


def test_each_task_that_may_be_in_a_queue_still_takes_its_message():
    app.loader.import_default_modules()
    assert set(RELEASED["tasks"]) - set(app.tasks) == set()
    for name, arguments in RELEASED["tasks"].items():
        inspect.signature(app.tasks[name].run).bind(*arguments)


def test_the_labels_that_stored_cards_hold_are_still_in_the_catalogue():
    """A waiting card whose label was reworded would be asked again, and an old one would lose its Chinese."""
    with translation.override("zh-hans"):
        assert [label for label in RELEASED["done_labels"] if translation.gettext(label) == label] == []
