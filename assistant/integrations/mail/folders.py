"""A mailbox's folders, by the names that people use."""

from collections.abc import Iterator
from itertools import islice

from approvals.base.phrases import phrase
from assistant.identity.client import Api
from assistant.integrations import graph
from assistant.tools import ToolError

WELL_KNOWN = {"inbox": "Inbox", "archive": "Archive", "deleteditems": "Deleted Items", "junkemail": "Junk Email"}
MOST, DEEPEST = 500, 3


class Folder(graph.Resource):
    id: str
    display_name: str = ""
    child_folder_count: int = 0


def named(api: Api, name: str) -> Folder:
    """By its name or its path, such as Projects/Aurora. Graph knows the usual ones by their English names anywhere."""
    if (usual := name.lower().replace(" ", "")) in WELL_KNOWN:
        return Folder(id=usual, displayName=WELL_KNOWN[usual])
    folders, wanted = list(islice(_below(api, "", ()), MOST)), name.strip(" /").casefold()
    whole = [each for each in folders if each.display_name.casefold() == wanted]
    if len(found := whole or [each for each in folders if each.display_name.casefold().endswith(f"/{wanted}")]) == 1:
        return found[0]
    choices = ", ".join(each.display_name for each in found or folders)[:1500]
    raise ToolError(phrase("No one folder is named %(name)s. There are: %(choices)s", name=name, choices=choices))


def _below(api: Api, path: str, parent: tuple[str, ...]) -> Iterator[Folder]:
    """Each with its whole path for a name."""
    params = {"$select": "id,displayName,childFolderCount"}
    for folder in graph.walk(api, Folder, "me", "mailFolders", *parent, params=params):
        folder.display_name = path + folder.display_name
        yield folder
        if folder.child_folder_count and path.count("/") < DEEPEST - 1:
            yield from _below(api, f"{folder.display_name}/", (folder.id, "childFolders"))
