"""What a tool is."""

from assistant.tools.declaration import (
    NO_SOURCE,
    UNLISTED,
    Agent,
    Args,
    Context,
    Download,
    GuardedTool,
    NotDone,
    Person,
    ReadTool,
    Result,
    Source,
    Started,
    Tool,
    ToolError,
)
from assistant.tools.things import Thing, ThingKind

__all__ = [
    "NO_SOURCE",
    "UNLISTED",
    "Agent",
    "Args",
    "Context",
    "Download",
    "GuardedTool",
    "NotDone",
    "Person",
    "ReadTool",
    "Result",
    "Source",
    "Started",
    "Thing",
    "ThingKind",
    "Tool",
    "ToolError",
]
