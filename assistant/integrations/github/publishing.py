"""What all writing to a repository shares: whether it can be written to, what the card says of it, and the receipt."""

import re
from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext_noop

from approvals.base.phrases import phrase
from approvals.preview import Caution, Fact, Mark, Origin, Preview, Publication
from assistant.identity.errors import OutcomeUnknown
from assistant.integrations.github.common import SERVICE, Reading, client, maybe_private
from assistant.integrations.github.repositories import Repository
from assistant.integrations.replies import M, parse
from assistant.tools import Context, Result, Source, ToolError

KIND = "writes_to_github"
LONGEST_TEXT = 65_536  # GitHub takes no more.
SECRET = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY|\bgh[pousr]_\w{30}|\bgithub_pat_\w{30}|\bglpat-[\w-]{20}|\bxox[a-z]-[\w-]{10}"
    r"|\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\bAIza[\w-]{35}|\b[rs]k[-_][\w-]{24}|\beyJ[\w-]{10,200}\.eyJ"
    r"|://[^\s:/@]{1,100}:[^\s:/@${<]{6,200}@"
    # A value with a letter and a digit, given to a name that says what it is.
    r"|(?i:secret|passw(?:or)?d|token|(?:api|access|account)[_-]?key)\w{0,20}[\"']? ?[:=] ?[\"']?"
    r"(?=[\w+/=!@#-]{0,80}\d)(?=[\w+/=!@#-]{0,80}[A-Za-z])[\w+/=!@#-]{12,200}(?![\w.(\[])",
    re.ASCII,
)


def writable(context: Context, args: Reading, owner: str, name: str) -> Repository:
    with maybe_private(context):
        repo = parse(Repository, client(context, args).get("repos", owner, name), SERVICE)
    if repo.archived:
        raise ToolError(phrase("%(name)s is archived, so nothing can be written to it.", name=repo.full_name))
    return repo


def card(
    repo: Repository,
    facts: Iterable[Fact],
    cautions: Iterable[Caution],
    bound: dict[str, Any],
    origin: Origin | None = None,
    **fields: Any,
) -> Preview:
    place = Fact(label=gettext_noop("Repository"), value=repo.full_name, kind="repository", origin=origin)
    facts, cautions = (place, *facts), list(cautions)
    if any(map(SECRET.search, [fields["body"], *(fact.value for fact in facts if not fact.quoted)])):
        cautions.append(Caution(message=gettext_noop("The text holds what looks like a secret."), grave=True))
    return Preview(
        facts=facts,
        cautions=tuple(cautions),
        publication=Publication(repository=repo.full_name, public=not repo.private, url=repo.html_url),
        marks=frozenset() if repo.private else frozenset({Mark.EXTERNAL}),
        bound=bound | {"repository_id": repo.id},  # A name can pass to another repository.
        **fields,
    )


def approved(context: Context) -> tuple[Repository, dict[str, Any]]:
    """The repository on the card, whose name differs from the arguments if it was renamed, and what was bound."""
    if (place := context.card.publication) is None:
        raise ToolError("The approved card names no repository.")
    return Repository(full_name=place.repository, private=not place.public), context.card.bound


def receipt(shape: type[M], data: Any) -> M:
    """The write has happened, so a reply that cannot be read must not look like a failure."""
    try:
        return parse(shape, data, SERVICE)
    except ToolError:
        raise OutcomeUnknown(phrase("GitHub took the request, but its reply cannot be read.")) from None


def written(repo: Repository, sentence: str) -> Result:
    label = gettext_noop("you wrote there in this chat")
    return Result(sentence, [Source(label, "", "", own=True, repository=repo.full_name, public=not repo.private)])
