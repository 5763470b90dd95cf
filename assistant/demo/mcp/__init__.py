"""Practice MCP servers: GitHub's, a team wiki, and a ticket tracker with its own OAuth."""

from assistant.demo.mcp.github import GitHubMcp
from assistant.demo.mcp.tracker import Tracker
from assistant.demo.mcp.wiki import Wiki

__all__ = ["GitHubMcp", "Tracker", "Wiki"]
