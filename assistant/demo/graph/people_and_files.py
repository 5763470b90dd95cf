"""Graph's routes for the profile, the directory and OneDrive."""

import re
from email.utils import parseaddr
from urllib.parse import quote

from aiohttp import web

from assistant.demo.graph import odata
from assistant.demo.graph.odata import refusal
from assistant.demo.graph.resources import item_id
from assistant.demo.graph.state import State
from assistant.demo.service import JSON


class PeopleAndFiles:
    def __init__(self, graph: State) -> None:
        self.graph = graph

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1.0/me", self.me),
            web.post("/v1.0/me/getMemberObjects", self.member_objects),
            web.get("/v1.0/users", self.users),
            web.get("/v1.0/me/drive/root/{call}", self.search),
            web.get("/v1.0/me/drive/items/{id}", self.item),
            web.get("/v1.0/me/drive/items/{id}/content", self.content),
            web.get("/download/{id}", self.download),
        ]

    async def me(self, request: web.Request) -> web.Response:
        person = self.graph.caller(request, "User.Read")
        given, _, surname = person.full_name.partition(" ")
        profile: JSON = {
            "id": person.oid,
            "displayName": person.full_name,
            "givenName": given,
            "surname": surname,
            "mail": person.address,
            "userPrincipalName": person.address,
            "jobTitle": person.role,
            "businessPhones": [],
            "mobilePhone": None,
            "officeLocation": None,
            "preferredLanguage": "en-GB",
            "mailNickname": person.name,
            "companyName": "Contoso" if person.insider else "Fabrikam",
            "proxyAddresses": [f"SMTP:{person.address}", f"smtp:{given}.{surname}@{person.address.partition('@')[2]}"],
        }
        return web.json_response(odata.shown(request, profile, ["mailNickname", "companyName", "proxyAddresses"]))

    async def member_objects(self, request: web.Request) -> web.Response:
        person = self.graph.caller(request, "User.Read")
        if not isinstance((await request.json()).get("securityEnabledOnly"), bool):
            raise refusal(400, "Request_BadRequest", "securityEnabledOnly is required.")
        return web.json_response({"value": person.groups})

    async def users(self, request: web.Request) -> web.Response:
        """A name is found by the starts of its words, and an address by its start."""
        self.graph.caller(request, "User.ReadBasic.All")
        if request.headers.get("ConsistencyLevel") != "eventual":
            raise refusal(
                400, "Request_UnsupportedQuery", "Request with $search query parameter needs ConsistencyLevel."
            )
        asked = dict(re.findall(r'"(\w+):([^"]*)"', request.query["$search"].lower()))
        found = [
            {"id": item_id(address), "displayName": name, "mail": address}
            for name, address in map(parseaddr, self.graph.directory().values())
            if address.startswith(asked["mail"])
            or all(any(part.startswith(word) for part in name.lower().split()) for word in asked["displayname"].split())
        ]
        return odata.page(request, found, lambda user: odata.shown(request, user), self.graph.page_limit)

    async def search(self, request: web.Request) -> web.Response:
        self.graph.caller(request, "Files.Read")
        if not (call := re.fullmatch(r"search\(q='((?:[^']|'')*)'\)", request.match_info["call"])):
            raise refusal(400, "BadRequest", "The expression is not valid.")
        words = call[1].replace("''", "'").lower().split()
        texts = {name: f"{name} {data.decode('latin-1')}".lower() for name, data in self.graph.drive.items()}
        found = [self._item(name) for name, text in texts.items() if all(word in text for word in words)]
        return odata.page(request, found, lambda item: odata.shown(request, item), self.graph.page_limit)

    async def item(self, request: web.Request) -> web.Response:
        self.graph.caller(request, "Files.Read")
        return web.json_response(odata.shown(request, self._item(self._name(request))))

    async def content(self, request: web.Request) -> web.Response:
        """As in Graph, the file itself is at another origin."""
        self.graph.caller(request, "Files.Read")
        elsewhere = self.graph.url.replace("127.0.0.1", "localhost")
        return web.Response(status=302, headers={"Location": f"{elsewhere}/download/{item_id(self._name(request))}"})

    async def download(self, request: web.Request) -> web.Response:
        return web.Response(body=self.graph.drive[self._name(request)])

    def _name(self, request: web.Request) -> str:
        for name in self.graph.drive:
            if item_id(name) == request.match_info["id"]:
                return name
        raise refusal(404, "itemNotFound", "The resource could not be found.")

    def _item(self, name: str) -> JSON:
        item: JSON = {
            "id": item_id(name),
            "name": name,
            "size": len(self.graph.drive[name]),
            "file": {},
            "folder": None,
        }
        return item | {
            "webUrl": f"https://files.contoso.example/{quote(name)}",
            "lastModifiedDateTime": "2026-01-12T09:00:00Z",
        }
