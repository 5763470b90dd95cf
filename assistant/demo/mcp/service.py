"""MCP over streamable HTTP, without sessions."""

import json
from collections.abc import Iterable
from typing import Any

import jsonschema
from aiohttp import web

from assistant.demo.service import JSON, Service

VERSION = "2025-06-18"


class Failed(Exception):
    """The tool ran, and reports this error."""


def tool(name: str, description: str, required: JSON, optional: JSON | None = None, **more: Any) -> JSON:
    schema = {"type": "object", "properties": required | (optional or {}), "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema | {"additionalProperties": False}} | more


class McpService(Service):
    """Subclasses give `caller` and `tools`, and a method for each tool, which takes the caller and its arguments."""

    path = "/mcp"
    tools: list[JSON]

    def reset(self) -> None:
        super().reset()
        self.page_size = 100  # Of tools/list.
        self.called: list[tuple[str, JSON]] = []  # The calls that ran.

    def routes(self) -> Iterable[web.RouteDef]:
        return [web.post(self.path, self.receive)]

    def caller(self, request: web.Request) -> Any:
        raise NotImplementedError

    def fail_call(self, name: str, *, after: int = 0, says: str = "", is_error: bool = True, **how: Any) -> None:
        """Like `fail`, for calls of one tool, once `after` of them have run. With `says`, that is the result's text."""
        if says:
            result = {"content": [{"type": "text", "text": says}], "isError": is_error}
            how["body"] = {"jsonrpc": "2.0", "result": result}
        self.fail(f"CALL {after}", name, **how)

    async def receive(self, request: web.Request) -> web.StreamResponse:
        message = await request.json()
        name = message["params"]["name"] if message.get("method") == "tools/call" else None
        ran = sum(earlier == name for earlier, _ in self.called)
        for failure in self.failures:
            if failure.times and (failure.method, failure.path_glob) == (f"CALL {ran}", name):
                failure.times -= 1
                if isinstance(failure.body, dict) and "jsonrpc" in failure.body:
                    failure.body["id"] = message["id"]
                return await self._spoil(failure, request, self._reply)
        return await self._reply(request)

    async def _reply(self, request: web.Request) -> web.StreamResponse:
        caller, message = self.caller(request), await request.json()
        if "id" not in message:
            return web.Response(status=202)
        reply = {"jsonrpc": "2.0", "id": message["id"]} | self._handle(
            caller, message["method"], message.get("params", {})
        )
        return web.Response(text=f"event: message\ndata: {json.dumps(reply)}\n\n", content_type="text/event-stream")

    def _handle(self, caller: Any, method: str, params: JSON) -> JSON:
        if method == "initialize":
            about = {"name": type(self).__name__, "version": "1"}
            return {"result": {"protocolVersion": VERSION, "capabilities": {"tools": {}}, "serverInfo": about}}
        if method == "tools/list":
            end = (start := int(params.get("cursor", 0))) + self.page_size
            return {"result": {"tools": self.tools[start:end]} | ({"nextCursor": str(end)} if self.tools[end:] else {})}
        if method == "tools/call":
            return self._call(caller, params["name"], params.get("arguments", {}))
        return {"error": {"code": -32601, "message": "Method not found"}}

    def _call(self, caller: Any, name: str, arguments: JSON) -> JSON:
        try:
            jsonschema.validate(arguments, next(each for each in self.tools if each["name"] == name)["inputSchema"])
        except (StopIteration, jsonschema.ValidationError):
            return {"error": {"code": -32602, "message": "Unknown tool, or invalid arguments"}}
        self.called.append((name, arguments))
        try:
            value, failed = getattr(self, name)(caller, **arguments), False
        except Failed as error:
            value, failed = str(error), True
        text = value if isinstance(value, str) else json.dumps(value)
        return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
