"""Writes docs/reference/commands.md from the commands' own parsers: make reference"""

import os
import re
from pathlib import Path

import django
from django.core import management

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "commands.md"
OURS = ("config", "assistant", "sandbox", "approvals")
HEAD = """\
# Commands

`deputy X` is `python manage.py X`; after `make run` it is `.venv/bin/deputy X`. Commands work while the server runs. A
mistake gives one line and a non-zero exit. Django's own commands, such as `migrate` and `check --deploy`, work too.

`make reference` writes this page from the code.
"""


def options(parser):
    """The words of its usage line, after the program's name."""
    return re.findall(r"\[.*?]|\S+", " ".join(parser.format_usage().split()).removeprefix(f"usage: {parser.prog}"))


def row(name, parser):
    common = {*options(management.BaseCommand().create_parser("deputy", "any")), "[--skip-checks]"}
    usage = " ".join([name, *(word for word in options(parser) if word not in common)])
    assert parser.description, f"{name} has no help"
    return f"| `{usage}` | {parser.description[0].upper()}{parser.description[1:].rstrip('.')} |"


def rows(name, app):
    command = management.load_command_class(app, name)
    parser = command.create_parser("deputy", name)
    if not hasattr(command, "verbs"):
        return [row(name, parser)]
    return [row(f"{name} {verb}", inner) for verb, inner in command.verbs.choices.items()]


def page():
    ours = sorted((name, app) for name, app in management.get_commands().items() if app.partition(".")[0] in OURS)
    lines = [line for name, app in ours for line in rows(name, app)]
    return "\n".join([HEAD, "| Command | Does |", "| --- | --- |", *lines, ""])


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    PAGE.write_text(page())
