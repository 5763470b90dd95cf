"""Plays Entra's provisioning service against a running Deputy: 300 people in 20 teams, each team with its manager.

    python -m tests.support.provisioner http://127.0.0.1:8000 KEY [--move NAME TEAM] [--disable NAME]

With an option, it makes only that change. The object ids are those of the demo's practice Entra.
"""

import argparse
import uuid
from dataclasses import dataclass, field

import httpx2

from assistant.demo.people import TENANT, People

CORE = "urn:ietf:params:scim:schemas:core:2.0"
ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"
TEAMS = [
    f"{department} {site}"
    for department in ("Sales", "Finance", "Engineering", "Support", "Legal")
    for site in ("Paris", "Lagos", "Shanghai", "Toronto")
]
GIVEN = "Amara Bruno Chen Dara Emil Farah Goran Hana Ivo Jun Kofi Lena Mateo Noor Olga".split()  # noqa: SIM905
FAMILY = (  # noqa: SIM905
    "Abe Berg Costa Diallo Engel Fuchs Gupta Haddad Ito Jansen Kim Lopez Mensah Nagy Osei Park Quist Rossi Sato Tran"
).split()


def group_id(name):
    return str(uuid.uuid5(uuid.UUID(TENANT), f"group {name}"))


def user_body(person):
    given, _, family = person.full_name.partition(" ")
    return {
        "schemas": [f"{CORE}:User", ENTERPRISE],
        "externalId": person.oid,
        "userName": person.address,
        "active": True,
        "displayName": person.full_name,
        "emails": [{"primary": True, "type": "work", "value": person.address}],
        "meta": {"resourceType": "User"},
        "name": {"formatted": person.full_name, "familyName": family, "givenName": given},
        "roles": [],
    }


def group_body(name):
    return {
        "schemas": [f"{CORE}:Group", "http://schemas.microsoft.com/2006/11/ResourceManagement/ADSCIM/2.0/Group"],
        "externalId": group_id(name),
        "displayName": name,
        "members": [],
        "meta": {"resourceType": "Group"},
    }


def staff(people):
    """Adds the 300 to the practice people, and gives each team's. The first of a team is its manager."""
    return {
        team: [people.add(f"{given}.{family}".lower(), full_name=f"{given} {family}") for given in GIVEN]
        for team, family in zip(TEAMS, FAMILY, strict=True)
    }


@dataclass
class Provisioner:
    """`flagged` is the dialect that Entra speaks when the tenant URL ends in ?aadOptscim062020."""

    http: httpx2.Client
    flagged: bool = False
    ids: dict = field(default_factory=dict)  # Entra remembers each resource's id, by what it looked for.

    def send(self, method, path, body=None, **query):
        query |= {"aadOptscim062020": ""} if self.flagged else {}
        return self.http.request(method, path, json=body, params=query)

    def patch(self, path, *operations):
        return self.send("PATCH", path, {"schemas": [PATCH], "Operations": list(operations)})

    def user(self, person):
        """The id. The user is created if a search does not find them. So is a group."""
        return self._ensure("Users", f'userName eq "{person.address}"', user_body(person))

    def group(self, name):
        return self._ensure("Groups", f'displayName eq "{name}"', group_body(name), excludedAttributes="members")

    def join(self, name, *people):
        members = [{"$ref": None, "value": self.user(person)} for person in people]
        self._change(f"Groups/{self.group(name)}", "Add", path="members", value=members)

    def leave(self, name, person):
        path, member = f"Groups/{self.group(name)}", self.user(person)
        if self.flagged:
            self._change(path, "Remove", path=f'members[value eq "{member}"]')
        else:
            self._change(path, "Remove", path="members", value=[{"$ref": None, "value": member}])

    def set_manager(self, person, manager):
        self._change(f"Users/{self.user(person)}", "Add", path=f"{ENTERPRISE}:manager", value=self.user(manager))

    def set_active(self, person, active):
        value = active if self.flagged else str(active)
        self._change(f"Users/{self.user(person)}", "Replace", path="active", value=value)

    def provision(self, teams):
        for team, (manager, *reports) in teams.items():
            for person in reports:
                self.set_manager(person, manager)
            self.join(team, manager, *reports)

    def move(self, person, teams, to):
        [old] = [team for team, members in teams.items() if person in members]
        self.leave(old, person)
        self.join(to, person)
        self.set_manager(person, teams[to][0])

    def _ensure(self, kind, wanted, body, **query):
        if wanted not in self.ids:
            found = _taken(self.send("GET", kind, filter=wanted, **query)).json()["Resources"]
            self.ids[wanted] = (found[0] if found else _taken(self.send("POST", kind, body)).json())["id"]
        return self.ids[wanted]

    def _change(self, resource, op, **operation):
        _taken(self.patch(resource, {"op": op.lower() if self.flagged else op, **operation}))


def client(address, key, transport=None):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/scim+json"}
    return httpx2.Client(base_url=f"{address}/scim/v2/", headers=headers, transport=transport, timeout=30)


def _taken(response):
    if not response.is_success:
        raise RuntimeError(f"{response.request.method} {response.url.path}: {response.status_code} {response.text}")
    return response


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("address")
    parser.add_argument("key", help="an admin's API key with the scope scim")
    parser.add_argument("--move", nargs=2, metavar=("NAME", "TEAM"), help='such as bruno.abe "Legal Paris"')
    parser.add_argument("--disable", metavar="NAME", help="such as bruno.abe, or the demo's alice")
    asked, people = parser.parse_args(), People()
    entra, teams = Provisioner(client(asked.address.rstrip("/"), asked.key)), staff(people)
    if asked.move:
        entra.move(people[asked.move[0]], teams, asked.move[1])
    if asked.disable:
        entra.set_active(people[asked.disable], False)
    if not (asked.move or asked.disable):
        entra.provision(teams)


if __name__ == "__main__":
    main()
