"""A program for the released code, not today's: use a new installation, and print what the next version must find.

Its arguments are the backup to write and the model server's address, name and key. It reads Alice's tokens as JSON.
"""

import json
import os
import sys

import django
from django.core.management import call_command
from django.test import Client

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()

from assistant.chat import endpoint  # noqa: E402
from assistant.identity import keys  # noqa: E402
from assistant.identity.models import User  # noqa: E402
from config.celery import app  # noqa: E402


def deputy(line, *more):
    call_command(*line.split(), *more, stdout=sys.stderr)


def work():
    with app.pool.acquire(block=True) as connection:
        while message := connection.default_channel.basic_get("celery", no_ack=True):
            app.tasks[message.headers["task"]](*message.decode()[0])


def send(text):
    return api.post("/invocations", {"message": text, "wait": False}, "application/json").json()


def current(run):
    work()
    return api.get(f"/api/runs/{run['run_id']}").json()


def approve(run):
    card = f"/api/approvals/{run['approvals'][0]['id']}"
    api.post(f"{card}/decision", {"decision": "approve", "digest": api.get(card).json()["digest"]}, "application/json")
    return current(run)


backup, *server = sys.argv[1:]
app.loader.import_default_modules()
deputy("users add root --admin --email root@contoso.example")
deputy("users add alice --email alice@contoso.example --group legal")
deputy("connections import alice microsoft")
deputy("policy add github_* --decider group:legal")
endpoint.store(endpoint.Endpoint(*server), by=User.objects.get(username="root"))
key = keys.create(User.objects.get(username="alice"), ["chat", "approve"])[1]
api = Client(headers={"Authorization": f"Bearer {key}", "Host": "127.0.0.1"})

runs = {"completed": approve(current(send("Read my mail, and remember that I like tea")))}
runs["failed"] = current(send("Hello"))
runs["waiting"] = current(send("Tell ann@contoso.example that noon suits me"))
deputy("backup create", backup)
runs["queued"] = send("Are you still there?")

messages = {
    status: api.get(f"/api/conversations/{run['conversation_id']}/messages").json()["items"]
    for status, run in runs.items()
}
print(json.dumps({"key": key, "runs": runs, "messages": messages}), flush=True)
call_command("audit", "verify")
