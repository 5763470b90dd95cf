import re
import shutil

import polib
import pytest
from django.core.management import call_command

from approvals.audit.templatetags.audit_labels import EVENTS
from config import catalogues
from config.management.commands.messages import faults

SOURCES = catalogues.sources()
ROOT, PACKAGES = catalogues.FOLDER.parent.parent, ("config", "assistant", "sandbox", "approvals")


def test_every_marked_string_is_translated_with_its_placeholders(settings, tmp_path, monkeypatch):
    for name in (*PACKAGES, "templates"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(catalogues, "FOLDER", tmp_path / "config/locale")
    settings.LOCALE_PATHS = [catalogues.FOLDER]
    assert len(SOURCES) == len(settings.LANGUAGES) - 1
    for source in catalogues.sources():
        call_command("messages", language=source.parts[-3])  # It raises if one lacks. Run `make messages`.
        assert {"Approve", "Send a mail", "%(by)s aborted it."} <= {each.msgid for each in polib.pofile(str(source))}


def test_no_string_is_marked_inside_an_f_string_where_xgettext_would_miss_it():
    code = {path: path.read_text() for name in PACKAGES for path in (ROOT / name).rglob("*.py")}
    assert [path for path, text in code.items() if re.search(r"f\".*\{[^}\"]*\b(_|n?gettext|phrase)\('", text)] == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "no translation"),
        ("你好", "placeholders differ"),
        ("%(nom)s", "placeholders differ"),
        ("%(name)s 100%", "placeholders differ"),
    ],
)
def test_a_faulty_translation_is_noticed(text, fault):
    assert [found for _, found in faults([polib.POEntry(msgid="Hi %(name)s", msgstr=text)])] == [fault]


def test_every_audit_event_has_a_label():
    code = "".join(path.read_text() for name in PACKAGES for path in (ROOT / name).rglob("*.py"))
    events = set(re.findall(r'record\(\s*"([a-z_.]+)"', code))
    assert "tool.called" in events
    assert events - EVENTS.keys() == set()


def test_catalogues_are_compiled_elsewhere_if_the_data_folder_cannot_take_them(tmp_path):
    (tmp_path / "locale").write_text("not a folder")
    assert polib.mofile(str(catalogues.compiled(tmp_path) / "zh_Hans/LC_MESSAGES/django.mo")).find("Approve")
