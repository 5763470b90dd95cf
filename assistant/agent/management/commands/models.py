import sys
from typing import Any

from django.core.exceptions import ValidationError

from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid, Problem
from approvals.base.groups import require_group
from approvals.base.text import for_terminal
from assistant.agent import model_check
from assistant.llm import actions, endpoints, profiles
from assistant.llm.models import KEY, LanguageModel
from assistant.llm.prices import Prices


class Command(Subcommands):
    help = "Add, list, test and remove the models that people can pick."

    def add_verbs(self) -> None:
        add = self.verb("add", self.add)
        add.add_argument("name")
        add.add_argument("--url", required=True, help="the server's base URL")
        add.add_argument("--model", required=True, help="the model's name at that server")
        add.add_argument("--profile", choices=profiles.PROFILES, default="", metavar="PROFILE", help="the provider")
        add.add_argument("--api", choices=profiles.APIS, default="")
        add.add_argument("--context", type=int, help="the context size in tokens")
        add.add_argument("--group", help="only this group's members can pick it")
        add.add_argument("--default", action="store_true", help="use it for new chats")
        add.add_argument("--price", metavar="IN,CACHED,OUT", help="for a million tokens")
        add.add_argument("--key-stdin", action="store_true", help="read the key from standard input")
        self.verb("list", self.list, lists=True)
        self.verb("remove", self.remove).add_argument("name")
        self.verb("test", self.test).add_argument("name", nargs="?", default="")

    def add(
        self, name: str, group: str | None, default: bool, price: str | None, key_stdin: bool, **given: Any
    ) -> None:
        """Add a model. Nothing is sent to it until you test it or someone picks it."""
        fields = {field: given[field] for field in ("url", "model", "profile", "api", "context")}
        row = LanguageModel(name=name, is_default=default, **fields)
        if group:
            row.group = require_group(group)
        try:
            if price:
                row.input_price, row.cached_price, row.output_price = Prices.parse(price)
            row.full_clean()
        except ValueError as error:
            raise Invalid(f"--price {error}.") from None
        except ValidationError as error:
            faults = error.message_dict.items()
            raise Invalid(
                " ".join(f"{field}: {' '.join(words)}".removeprefix("__all__: ") for field, words in faults)
            ) from None
        key = sys.stdin.read().removeprefix("\ufeff").strip() if key_stdin else ""
        if key_stdin and not (key and KEY.match(key)):
            raise Invalid("Standard input must hold the key alone, which has no spaces or accents.")
        actions.save_model(row, key, by=None)
        self.stdout.write(f"Added {row.name}. `deputy models test {row.name}` tries it.")

    def list(self, as_json: bool, **options: Any) -> None:
        """List the models, the one for new chats first."""
        rows = []
        for place, row in enumerate(endpoints.listed()):
            endpoint = endpoints.without_key(row)
            shown = {"name": row.name, "default": place == 0, "profile": endpoint.profile.name, "api": endpoint.api}
            shown |= {"url": row.url, "model": endpoint.model, "context": endpoint.context}
            rows.append(shown | {"group": row.group and row.group.name, "price": str(endpoint.prices)})
        self.show(rows, as_json=as_json, empty="No model is set up. `deputy models add` adds one.")

    def remove(self, name: str, **options: Any) -> None:
        """Remove a model and its key. Chats that use it ask their owners to pick another."""
        row = endpoints.choose(endpoints.listed(), name or "(no name)")
        if row.pk is None:
            raise Problem("That model comes from the environment. Unset DEPUTY_LLM_URL to remove it.")
        actions.remove_model(row, by=None)
        self.stdout.write(f"Removed {row.name}.")

    def test(self, name: str, **options: Any) -> None:
        """Have a model, by default the one for new chats, call one of the real tools. Nothing is run."""
        endpoint = endpoints.named(name)
        if (verdict := model_check.check(endpoint)).failure:
            raise Problem(f"{endpoint.name}: {' '.join([verdict.failure, *verdict.warnings])}")
        self.stdout.write(f"{endpoint.name} answers, and calls tools.")
        for warning in verdict.warnings:
            self.stdout.write(for_terminal(f"Warning: {warning}"))
