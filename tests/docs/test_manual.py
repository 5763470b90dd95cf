"""The manual is in step with the code."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from django.core import management

from tests.docs import reference

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))

SETTINGS_READ = """
import json
from config import environment

read, text = {"DEPUTY_ENV_FILE": ""}, environment.text

def noting(name, default=""):
    read.setdefault(name, default)
    return text(name, default)

environment.text = noting
import config.settings
print(json.dumps(read))
"""


@pytest.fixture(scope="module")
def defaults():
    """Each variable that the settings read, with its default."""
    environment = os.environ | {"DATABASE_URL": "postgresql:///unused"}  # Some are read for PostgreSQL alone.
    result = subprocess.run([sys.executable, "-c", SETTINGS_READ], cwd=ROOT, env=environment, capture_output=True)
    return {name: value for name, value in json.loads(result.stdout).items() if name != "XDG_DATA_HOME"}


def test_every_setting_has_a_row_that_gives_its_number_if_it_has_one(defaults):
    rows = [line for text in PAGES.values() for line in text.splitlines() if line.startswith("| `")]
    assert len(defaults) > 50
    for name, default in defaults.items():
        own = [row for row in rows if f"`{name}`" in row.split("|")[1]]
        assert own, f"{name} is in no table"
        assert not default.isdecimal() or any(re.search(rf"\b{default}\b", row) for row in own), (name, default)


def test_no_page_names_a_setting_that_does_not_exist(defaults, settings):
    named = {name for text in PAGES.values() for name in re.findall(r"\bDEPUTY_[A-Z_]*[A-Z]\b", text)}
    compose = set(re.findall(r"\$\{(DEPUTY_[A-Z_]+)", (ROOT / "compose.yaml").read_text()))
    assert {name for name in named - set(defaults) - compose if not hasattr(settings, name)} == set()


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"


def test_every_command_line_in_the_manual_is_one_that_deputy_takes():
    blocks = [block for text in PAGES.values() for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL)]
    lines = [
        line for block in blocks for line in re.findall(r"(?:^|\$\(|run --rm \S+ )deputy ([^|<>#&\n]+)", block, re.M)
    ]
    assert len(lines) > 15
    for line in lines:
        name, *arguments = shlex.split(line)
        command = management.load_command_class(management.get_commands()[name], name)
        command.create_parser("deputy", name).parse_args(arguments)


@every_page
def test_links_and_paths_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    for path in re.findall(r"`((?:assistant|approvals|sandbox|config|tests)/[\w/.]+)`", PAGES[page]):
        assert (ROOT / path).exists(), path


def test_the_readme_lists_every_page():
    assert [
        path.name for path in list(PAGES)[1:] if f"({path.relative_to(ROOT)})" not in PAGES[ROOT / "README.md"]
    ] == []


def test_outside_the_reference_the_manual_stays_short():
    assert sum(len(text.split()) for path, text in PAGES.items() if path.parent.name != "reference") < 14_000
