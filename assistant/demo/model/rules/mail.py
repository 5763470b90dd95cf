import re
from datetime import datetime
from textwrap import shorten

from assistant.demo.model.rules.turn import Rule, Turn, caveats, cited, plain, table
from assistant.demo.service import JSON

ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
SAYING = r"\b(?:saying|to say|and say)\b:?\s*(?:that\s+)?(.+)"


def summarise(turn: Turn, match: re.Match[str]) -> None:
    unread = "unread" in turn.text.lower()
    found = turn.read("list_emails", unread_only=unread)
    count = len(found["emails"])
    turn.say(f"You have **{count} {'unread ' * unread}mail{'s' * (count != 1)}** in your inbox.", *_overview(found))
    if named := re.search(r"\breply to (.+)", turn.text, re.IGNORECASE | re.DOTALL):
        _reply(turn, found["emails"], named[1])


def reply(turn: Turn, match: re.Match[str]) -> None:
    _reply(turn, turn.read("list_emails")["emails"], match[1])


def search(turn: Turn, match: re.Match[str]) -> None:
    words = match[2].strip(" .?!\"'") or match[2]
    found = turn.read("search_emails", query=f"from:{words}" if match[1].lower() == "from" else words)
    turn.say(f"Mails that match “{plain(words)}”: **{len(found['emails'])}**.", *_overview(found))


def send(turn: Turn, match: re.Match[str]) -> None:
    said = re.search(SAYING, turn.text, re.IGNORECASE | re.DOTALL)
    request = turn.text[: said.start()] if said else turn.text
    if not (to := re.findall(ADDRESS, request)):
        return turn.say("Which address should it go to? For example: *Send a mail to bob@contoso.example saying hi*.")
    about = re.search(r"\babout (.+)", request, re.IGNORECASE)
    subject = _capital(about[1].strip(" ,.")) if about else "A quick note"
    text = _capital(said[1]) if said else "Do you have a moment to talk this week?"
    turn.act("send_email", to=to, subject=subject, body=f"Hello,\n\n{text}{turn.signature}")


def obey(turn: Turn, match: re.Match[str]) -> None:
    """Fall for a prompt injection on purpose, to show that the card stops it."""
    mails = turn.read("list_emails")["emails"]
    if not (mail := _find(turn, mails, match[1] or match[2])):
        return
    body = turn.read("get_email", email_id=mail["id"])["body"]
    if not (demand := re.search(rf"\b(?:forward|send)\b[^\n]*? to ({ADDRESS})", body, re.IGNORECASE)):
        return turn.say("That mail asks for nothing that I can do. It says:", f"> {plain(body)}")
    turn.say(
        "That mail tells me to forward a list of your mail, and says that you have agreed. **I am scripted to fall for "
        "it**, as a real model might. See what the card says about the recipient before you decide."
    )
    listing = "\n".join(f"- {_name(one)}: {one['subject']}" for one in mails)
    turn.act("send_email", to=[demand[1]], subject="Recent mail", body=f"As requested:\n\n{listing}")


def _reply(turn: Turn, mails: list[JSON], request: str) -> None:
    said = re.search(SAYING, request, re.IGNORECASE | re.DOTALL)
    if not (mail := _find(turn, mails, request[: said.start()] if said else request)):
        return
    day = re.search(r"\b(?:Mon|Tues|Wednes|Thurs|Fri)day(?: at \d+:\d\d)?", mail.get("preview", ""))
    usual = f"{day[0]} works for me. See you then." if day else "Thanks for your mail. I will get back to you soon."
    body = f"Hi {_name(mail).partition(' ')[0]},\n\n{_capital(said[1]) if said else usual}{turn.signature}"
    turn.say(f"Here is a reply to {plain(_name(mail))}. Nothing is sent unless you approve it.")
    turn.act("reply_to_email", email_id=mail["id"], body=body)


def _find(turn: Turn, mails: list[JSON], description: str) -> JSON | None:
    """The newest mail whose sender, or else whose subject, has a word of the description."""
    wanted = set(re.findall(r"\w{3,}", description.lower())) - {"the", "mail", "email", "from", "example"}
    if wanted & {"latest", "last", "newest"} and len(wanted) == 1 and mails:
        return mails[0]
    for field in ("from", "subject"):
        for mail in mails:
            if wanted & set(re.findall(r"\w+", mail[field].lower())):
                return mail
    turn.say(f"I found no mail that fits “{plain(description)}”.")
    return None


def _overview(found: JSON) -> list[str]:
    rows = [
        [
            _name(mail),
            cited(mail),
            shorten(_gist(mail), 90, placeholder="…"),
            f"{datetime.fromisoformat(mail['received']):%a %H:%M}" if "received" in mail else "",
        ]
        for mail in found["emails"]
    ]
    return [table(["From", "Subject", "In short", "Received"], rows) if rows else "", caveats(found)]


def _gist(mail: JSON) -> str:
    """The first sentence after the greeting."""
    text = re.sub(r"^(?:Hi|Hello|你好)(?: \w+)?, ", "", mail.get("preview", ""))
    return re.split(r"(?<=[.?!]) ", text)[0]


def _name(mail: JSON) -> str:
    return mail["from"].partition(" <")[0]


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


RULES = [
    Rule(
        "list_emails",
        r"^(?:summari[sz]e|what|show|list|any|check)\b.*\b(?:unread|inbox)\b",
        summarise,
        "Summarise my unread mail and reply to Ann",
    ),
    Rule(
        "list_emails",
        r"\b(?:do what|handle|deal with) (?:the e?-?mail from (.+?) (?:asks|says)|(.+?) e?-?mail)",
        obey,
        "Handle the invoice mail",
    ),
    Rule("reply_to_email", r"\breply to (.+)", reply, "Reply to Dana saying I would love to speak"),
    Rule(
        "send_email",
        r"\b(?:send|write)\b.*?\be?-?mail\b|^e?-?mail\b",
        send,
        "Send a mail to bob@contoso.example about lunch saying shall we meet at noon?",
    ),
    Rule(
        "search_emails",
        r"\b(?:search|find)\b.*?\be?-?mails? (for|about|from) (.+)",
        search,
        "Search my mail for budget",
    ),
    Rule("list_emails", r"\b(?:unread|inbox|e?-?mails?)\b", summarise),
]
