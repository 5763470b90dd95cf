"""Graph's mail routes."""

import base64
import uuid
from html import escape
from urllib.parse import unquote, urlsplit

from aiohttp import web

from assistant.demo.graph import content, odata
from assistant.demo.graph.odata import NOT_FOUND, refusal
from assistant.demo.graph.resources import addresses, item_id, mime
from assistant.demo.graph.state import Sent, State
from assistant.demo.people import Person
from assistant.demo.service import JSON, Refusal

READ = ("Mail.Read", "Mail.ReadWrite")
ON_REQUEST = ("internetMessageHeaders", "uniqueBody")


class Mail:
    def __init__(self, graph: State) -> None:
        self.graph = graph

    def routes(self) -> list[web.RouteDef]:
        one = "/v1.0/me/messages/{id}"
        return [
            web.get("/v1.0/me/messages", self.list_messages),
            web.post("/v1.0/me/messages", self.draft),
            web.get("/v1.0/me/mailFolders", self.list_folders),
            web.get("/v1.0/me/mailFolders/{folder}/messages", self.list_messages),
            web.get(one, self.get_message),
            web.get(f"{one}/$value", self.get_mime),
            web.get(f"{one}/attachments", self.list_attachments),
            web.get(f"{one}/attachments/{{attachment}}/$value", self.get_attachment),
            web.post(f"{one}/{{verb:reply|forward|createReply|createForward}}", self.answer),
            web.post("/v1.0/me/sendMail", self.send_mail),
            web.post("/v1.0/$batch", self.batch),
        ]

    async def list_folders(self, request: web.Request) -> web.Response:
        self.graph.caller(request, *READ)
        folders = [{"id": id_, "displayName": name, "childFolderCount": 0} for id_, name in content.FOLDERS.items()]
        return odata.page(request, folders, lambda folder: odata.shown(request, folder), self.graph.page_limit)

    async def list_messages(self, request: web.Request) -> web.Response:
        messages = self.graph.mailbox(self.graph.caller(request, *READ).name)
        if folder := request.match_info.get("folder"):
            messages = [mail for mail in messages if mail["parentFolderId"] == _folder(folder)]
        found = odata.select_messages(request, messages)
        return odata.page(request, found, lambda mail: self._shown(request, mail), self.graph.page_limit)

    async def get_message(self, request: web.Request) -> web.Response:
        person = self.graph.caller(request, *READ)
        shown = self._shown(request, mail := self._find(person, request.match_info["id"]))
        if request.query.get("$expand") == "microsoft.graph.eventMessage/event" and "_event" in mail:
            shown["event"] = mail["_event"].resource(odata.zone(request), person.address)
        return web.json_response(shown)

    async def get_mime(self, request: web.Request) -> web.Response:
        return web.Response(body=mime(self._read(request)))

    async def list_attachments(self, request: web.Request) -> web.Response:
        files = [
            {"@odata.type": "#microsoft.graph.fileAttachment", "id": item_id(name), "name": name, "size": len(data)}
            | {"isInline": False}
            for name, data in self._read(request)["_attachments"].items()
        ]
        return odata.page(request, files, lambda file: odata.shown(request, file), self.graph.page_limit)

    async def get_attachment(self, request: web.Request) -> web.Response:
        for name, data in self._read(request)["_attachments"].items():
            if item_id(name) == request.match_info["attachment"]:
                return web.Response(body=data)
        raise refusal(*NOT_FOUND)

    async def send_mail(self, request: web.Request) -> web.Response:
        return self._write(self.graph.caller(request, "Mail.Send"), (await request.json()).get("message", {}))

    async def draft(self, request: web.Request) -> web.Response:
        return self._write(self.graph.caller(request, "Mail.ReadWrite"), await request.json(), is_draft=True)

    async def answer(self, request: web.Request) -> web.Response:
        verb, given = request.match_info["verb"].lower(), await request.json()
        is_draft, forwards = verb.startswith("create"), verb.endswith("forward")
        person = self.graph.caller(request, "Mail.ReadWrite" if is_draft else "Mail.Send")
        original, mail = self._find(person, request.match_info["id"]), given.get("message", {})
        if "comment" in given and "body" in mail:
            raise refusal(400, "ErrorInvalidRequest", "Give either a comment or the message's body, not both.")
        defaults = {
            "subject": ("FW: " if forwards else "RE: ") + original["subject"].removeprefix("RE: "),
            "toRecipients": [] if forwards else original["replyTo"] or [original["from"]],
            "body": {"contentType": "html", "content": given.get("comment", "")},
            "_quoted": "" if "body" in mail else f"<hr>From: {addresses([original['from']])[0]}<br>{_html(original)}",
            "_attachments": original["_attachments"] if forwards else {},
        }
        return self._write(person, defaults | mail, original, is_draft=is_draft)

    async def batch(self, request: web.Request) -> web.Response:
        """Of reading, changing and moving mails. The answers come last first, as Graph's may come in any order."""
        self.graph.caller(request, *READ)
        if len(entries := (await request.json())["requests"]) > 20:
            raise refusal(400, "BadRequest", "Number of batch request steps exceeds the maximum value of 20.")
        return web.json_response({"responses": [self._step(request, entry) for entry in entries][::-1]})

    def _step(self, request: web.Request, entry: JSON) -> JSON:
        mail_id, *verb = map(unquote, urlsplit(entry["url"]).path.removeprefix("/me/messages/").split("/"))
        try:
            person = self.graph.caller(request, *(READ if entry["method"] == "GET" else ["Mail.ReadWrite"]))
            if entry["method"] != "GET" and self.graph.throttled[mail_id] > 0:
                self.graph.throttled[mail_id] -= 1
                raise Refusal(429, None, {"Retry-After": str(self.graph.retry_after)})
            if "body" in entry and "Content-Type" not in entry.get("headers", {}):
                raise refusal(400, "BadRequest", "Write request id does not contain Content-Type header or body.")
            mail = self._find(person, mail_id)
            if verb == ["move"]:
                mail["parentFolderId"] = _folder(entry["body"]["destinationId"])
            elif entry["method"] == "PATCH":
                mail |= entry["body"]
        except Refusal as refused:
            return {"id": entry["id"], "status": refused.status, "headers": refused.headers or {}, "body": refused.body}
        return {"id": entry["id"], "status": 201 if verb else 200, "body": self._shown(request, mail)}

    def _read(self, request: web.Request) -> JSON:
        return self._find(self.graph.caller(request, *READ), request.match_info["id"])

    def _find(self, person: Person, mail_id: str) -> JSON:
        for mail in self.graph.mailbox(person.name):
            if mail["id"] == mail_id:
                return mail
        raise refusal(*NOT_FOUND)

    def _shown(self, request: web.Request, mail: JSON) -> JSON:
        shown = odata.shown(request, mail, ON_REQUEST)
        if mail["parentFolderId"] == "sentitems" and not self.graph.lists_sent_headers:
            shown.pop("internetMessageHeaders", None)
        return shown

    def _write(
        self, person: Person, mail: JSON, original: JSON | None = None, *, is_draft: bool = False
    ) -> web.Response:
        to, cc, bcc = (addresses(mail.get(f"{name}Recipients", [])) for name in ("to", "cc", "bcc"))
        headers = mail.get("internetMessageHeaders", [])
        if not to + cc + bcc or not all("@" in address for address in to + cc + bcc):
            raise refusal(400, "ErrorInvalidRecipients", "At least one recipient is not valid.")
        if not all(header["name"].lower().startswith("x-") for header in headers):
            raise refusal(400, "InvalidInternetMessageHeader", "A header's name must start with 'x-' or 'X-'.")
        subject, body, quoted = mail.get("subject", ""), mail.get("body", {}), mail.get("_quoted", "")
        text, kind = body.get("content", ""), body.get("contentType", "text").lower()
        files = {each["name"]: base64.b64decode(each["contentBytes"]) for each in mail.get("attachments", ())}
        files |= mail.get("_attachments", {})
        fields: JSON = {"sender": content.signature(person), "to": to, "cc": cc, "subject": subject, "body": text}
        fields |= {"html": kind == "html", "headers": headers, "conversation": original and original["conversationId"]}
        fields |= {"message_id": f"<{uuid.uuid4()}@contoso.example>", "attachments": files, "quoted": quoted}
        own = self.graph.add_mail(person.name, folder="drafts" if is_draft else "sentitems", read=True, **fields)
        if is_draft:
            return web.json_response({"id": own["id"], "isDraft": True}, status=201)
        named, answered = {each["name"]: each["value"] for each in headers}, original["id"] if original else ""
        self.graph.sent.append(Sent(person.address, to, cc, subject, text, named, kind, answered, bcc, files, quoted))
        for colleague in list(self.graph.practice.people.values()):
            if colleague.address in to + cc + bcc:
                self.graph.add_mail(colleague.name, **fields)
        return web.Response(status=202)


def _folder(given: str) -> str:
    if not (found := next((each for each in content.FOLDERS if each in (given, given.lower())), "")):
        raise refusal(400, "ErrorInvalidIdMalformed", "Id is malformed.")
    return found


def _html(mail: JSON) -> str:
    return mail["body"]["content"] if mail["body"]["contentType"] == "html" else escape(mail["body"]["content"])
