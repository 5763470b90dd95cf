from typing import Any

from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """Django's, which also finds phrases, and never guesses a translation."""

    xgettext_options: Any = [*makemessages.Command.xgettext_options, "--keyword=phrase"]
    msgmerge_options: Any = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]
