"""The people whom the practice services know. Their ids follow from their names, so they survive a restart."""

import uuid
import zlib
from dataclasses import dataclass, field

TENANT = "7f3c2a10-5b6e-4d8f-9a21-c04e5d6b7a88"
OTHER_TENANT = "2d91e6b4-08ac-4f57-b3d0-6e1f9c8a4b32"
ORGANISATION = "contoso"


@dataclass
class Person:
    name: str  # The key that tests use, and the GitHub login.
    full_name: str
    address: str
    role: str = ""
    insider: bool = True  # In the tenant, and in the GitHub organisation.
    admin: bool = False  # In the demo's Deputy.
    groups: list[str] = field(default_factory=list)  # The object ids of their groups in Entra.
    disabled: bool = False  # In Entra.

    @property
    def tid(self) -> str:
        return TENANT if self.insider else OTHER_TENANT

    @property
    def oid(self) -> str:
        return str(uuid.uuid5(uuid.UUID(TENANT), self.name))

    @property
    def github_id(self) -> int:
        return zlib.crc32(self.name.encode()) % 90_000_000


class People(dict[str, Person]):
    def __init__(self) -> None:
        super().__init__()
        self.add("alice", full_name="Alice Moreau", role="Product manager")
        self.add("bob", full_name="Bob Okafor", role="Engineer")
        self.add("mallory", full_name="Mallory Quinn", role="Sales")
        self.add("root", full_name="Root Tanaka", role="IT lead", admin=True)
        self.add("ada", full_name="Ada Novak", role="Security officer", admin=True)
        self.add(
            "stranger", "stranger@fabrikam.example", full_name="Sam Stranger", role="Not at Contoso", insider=False
        )

    def add(
        self,
        name: str,
        address: str = "",
        *,
        full_name: str = "",
        role: str = "",
        insider: bool = True,
        admin: bool = False,
    ) -> Person:
        self[name] = Person(name, full_name or name.title(), address or f"{name}@contoso.example", role, insider, admin)
        return self[name]

    def find(self, hint: str) -> Person | None:
        """By name, or else the first with that address."""
        hint = hint.lower()
        return self.get(hint) or next((person for person in self.values() if person.address.lower() == hint), None)
