from typing import Annotated, Any
from urllib.parse import quote

from django.utils.translation import gettext_noop
from pydantic import Field

from assistant.files.actions import FILE
from assistant.identity.client import Verbatim
from assistant.integrations import file_results, graph, onedrive, paging, times
from assistant.integrations.arguments import Words
from assistant.integrations.replies import compact
from assistant.tools import Args, Context, ReadTool, Result, Source, Tool


class SearchFiles(Args):
    """Search the user's OneDrive by words."""

    query: Words = Field(max_length=200)
    limit: paging.Limit = 15
    page: paging.Page = ""


class ReadFile(Args):
    """Read a file that the user attached, or a OneDrive file from search_files."""

    file_id: Annotated[str, Field(min_length=1, max_length=1000), FILE]
    page: paging.Page = ""


def search_files(context: Context, args: SearchFiles) -> Result:
    def shown(item: onedrive.DriveItem) -> dict[str, Any]:
        changed = item.last_modified_date_time and times.local(item.last_modified_date_time, context.user.zone)
        return {"id": item.thing, "name": item.name} | compact(size=item.size, changed=changed)

    search = Verbatim("search(q='{}')".format(quote(args.query.replace("'", "''"), safe="")))
    items = graph.walk(
        context.api, onedrive.DriveItem, "me", "drive", "root", search, params={"$select": onedrive.FIELDS}
    )
    found = paging.take((item for item in items if item.folder is None), shown, args.page, args.limit)
    sources = [Source(file_results.FROM_FILE, item.name, item.name) for item in found.items]
    return Result(found.notes | {"files": found.shown}, sources)


def read_file(context: Context, args: ReadFile) -> Result:
    if file := onedrive.in_chat(context, args.file_id):
        return file_results.of_stored(context, file, args.page)
    return file_results.of_bytes(context, *onedrive.download(context, args.file_id), args.page)


CANNOT = "change files"
TOOLS: list[Tool] = [
    ReadTool(
        name="search_files",
        label=gettext_noop("Search files"),
        provider="microsoft",
        scopes=onedrive.SCOPES,
        args=SearchFiles,
        run=search_files,
    ),
    ReadTool(name="read_file", label=gettext_noop("Read a file"), args=ReadFile, run=read_file),
]
