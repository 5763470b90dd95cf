"""What a tool is."""

from assistant.tools.declaration import (
    UNLISTED,
    Agent,
    Args,
    Context,
    Download,
    GuardedTool,
    ReadTool,
    Result,
    Source,
    Started,
    Tool,
    ToolError,
)
from assistant.tools.things import Thing, ThingKind

__all__ = [
    "UNLISTED",
    "Agent",
    "Args",
    "Context",
    "Download",
    "GuardedTool",
    "ReadTool",
    "Result",
    "Source",
    "Started",
    "Thing",
    "ThingKind",
    "Tool",
    "ToolError",
]
