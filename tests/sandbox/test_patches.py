"""Patches as git really writes them, read for the task's card."""

import subprocess

import pytest

from sandbox import patches
from sandbox.patches import Line


@pytest.fixture
def diff(tmp_path):
    def git(*arguments):
        return subprocess.check_output(["git", "-c", "core.quotePath=false", *arguments], cwd=tmp_path).decode()

    def tree(files):
        git("rm", "-rfq", "--ignore-unmatch", ".")
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        git("add", "--all")
        return git("write-tree").strip()

    git("init", "-q")
    return lambda before, after: git("diff", "--binary", "--find-renames", tree(before), tree(after))


def test_every_kind_of_change_is_named_whatever_the_file_is_called(diff):
    before = {"emptied": b"a\n", "gone": b"b\n", "old name": b"kept\n", "plan b/说明.md": b"one\n"}
    after = {"emptied": b"", "logo": b"\0\1", "new name": b"kept\n", "plan b/说明.md": b"two\n"}
    files = patches.parse(diff(before, after))
    assert [(file.name, file.change, file.old_name, file.binary, file.added, file.removed) for file in files] == [
        ("emptied", "modified", "", False, 0, 1),
        ("gone", "deleted", "", False, 0, 1),
        ("logo", "added", "", True, 0, 0),
        ("new name", "renamed", "old name", False, 0, 0),
        ("plan b/说明.md", "modified", "", False, 1, 1),
    ]
    assert not any(file.cut for file in files)


def test_lines_have_their_numbers_also_when_they_look_like_a_patch(diff):
    [file] = patches.parse(diff({"a": b"same\r\n-- old\r\n"}, {"a": b"same\r\ndiff --git a/x b/x\r\n++ new"}))
    assert file.lines == [
        Line("hunk", None, "@@ -1,2 +1,3 @@"),
        Line("same", 1, "same"),
        Line("removed", 2, "-- old"),
        Line("added", 2, "diff --git a/x b/x"),
        Line("added", 3, "++ new"),
        Line("hunk", None, " No newline at end of file"),
    ]


def test_a_long_patch_shows_its_beginning_and_still_counts_every_file(diff):
    long, after = patches.parse(diff({}, {"a": b"line\n" * 3000, "b": b"short\n"}))
    assert (len(long.lines), long.added, long.cut) == (patches.MAX_LINES, 3000, True)
    assert (after.lines, after.added, after.cut) == ([], 1, True)


def test_a_patch_that_breaks_off_keeps_the_files_before_the_break(diff):
    whole, broken = patches.parse(diff({}, {"a": b"whole\n", "b": b"line\n" * 100})[:-200])
    assert (whole.lines[-1].text, whole.cut, broken.name, broken.cut) == ("whole", False, "b", True)
