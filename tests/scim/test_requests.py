"""What Entra sends, and what a faulty client might."""

import csv
import json
from uuid import uuid4

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError

from approvals.audit.models import Entry
from assistant.identity import actions
from assistant.identity.models import GroupProfile, ProvisionedPerson, User
from tests.support.provisioner import ENTERPRISE, PATCH, group_body, user_body


@pytest.fixture
def ann(practice):
    return practice.people.add("ann", full_name="Ann Lee")


@pytest.fixture
def ben(practice):
    return practice.people.add("ben", full_name="Ben Cole")


def account(person):
    return User.objects.get(provisioned__object_id=person.oid)


def members(name):
    return sorted(User.objects.filter(groups__name=name).values_list("username", flat=True))


def everything():
    tables = (User, ProvisionedPerson, Group, GroupProfile, User.groups.through, GroupProfile.listed.through, Entry)
    return [list(table.objects.order_by("pk").values()) for table in tables]


def refusal(response):
    error = response.json()
    assert response.headers["Content-Type"] == "application/scim+json"
    assert error["schemas"] == ["urn:ietf:params:scim:api:messages:2.0:Error"]
    assert (error["status"], bool(error["detail"])) == (str(response.status_code), True)
    return response.status_code


def test_entras_connection_test_finds_nobody(directory, ann):
    directory.join("Sales", ann)
    for kind, attribute in [("Users", "userName"), ("Users", "externalId"), ("Groups", "displayName")]:
        found = directory.send("GET", kind, filter=f'{attribute} eq "{uuid4()}"').json()
        assert (found["totalResults"], found["Resources"]) == (0, [])


def test_ann_is_found_by_each_filter_that_entra_uses(directory, ann, ben):
    directory.set_manager(ann, ben)
    directory.join("Sales", ann)
    anns, bens, sales = directory.user(ann), directory.user(ben), directory.group("Sales")

    def found(kind, wanted):
        return [each["id"] for each in directory.send("GET", kind, filter=wanted).json()["Resources"]]

    for wanted in (
        'userName eq "ANN@contoso.example"',
        f'externalId eq "{ann.oid}"',
        'emails[type eq "work"].value eq "ann@contoso.example"',
        f'id eq "{anns}" and manager eq "{bens}"',
    ):
        assert found("Users", wanted) == [anns], wanted
    assert found("Users", f'id eq "{bens}" and manager eq "{anns}"') == []
    for check in ('members eq "{}"', 'members[value eq "{}"]'):
        assert found("Groups", f'id eq "{sales}" and {check.format(anns)}') == [sales]
        assert found("Groups", f'id eq "{sales}" and {check.format(bens)}') == []
    assert "members" not in directory.send("GET", f"Groups/{sales}", excludedAttributes="members").json()
    page = directory.send("GET", "Users", startIndex=2, count=1).json()
    assert (page["totalResults"], [each["id"] for each in page["Resources"]]) == (2, [bens])


@pytest.mark.parametrize("flagged", [False, True])
def test_in_either_dialect_a_change_is_made_once_however_often_it_is_sent(directory, ann, ben, flagged):
    directory.flagged = flagged
    for change, result in [
        (lambda: directory.join("Sales", ann, ben), lambda: members("Sales") == ["ann", "ben"]),
        (lambda: directory.leave("Sales", ann), lambda: members("Sales") == ["ben"]),
        (lambda: directory.leave("Sales", ben), lambda: members("Sales") == []),
        (lambda: directory.set_manager(ann, ben), lambda: account(ann).manager == account(ben)),
        (lambda: directory.set_active(ann, False), lambda: not account(ann).is_active),
        (lambda: directory.set_active(ann, True), lambda: account(ann).is_active),
    ]:
        change()
        assert result()
        before = everything()
        change()
        assert everything() == before


@pytest.mark.parametrize(
    "renaming",
    [
        [
            {"op": "Replace", "path": "displayName", "value": "Ann Roy"},
            {"op": "Add", "path": "name.familyName", "value": "Roy"},
        ],
        [
            {
                "op": "replace",
                "value": {"displayName": "Ann Roy", "name.familyName": "Roy", f"{ENTERPRISE}:department": "Law"},
            }
        ],
    ],
)
def test_ann_marries_and_keeps_her_account(directory, ann, renaming):
    path = f"Users/{directory.user(ann)}"
    shown = directory.patch(
        path,
        *renaming,
        {"op": "Replace", "path": "userName", "value": "roy@contoso.local"},
        {"op": "Replace", "path": 'emails[type eq "work"].value', "value": "roy@contoso.local"},
        {"op": "Add", "path": 'phoneNumbers[type eq "mobile"].value', "value": "55555555555"},
        {"op": "Add", "path": 'addresses[type eq "work"].country', "value": "United Kingdom"},
    ).json()
    assert (shown["name"]["givenName"], shown["name"]["familyName"]) == ("Ann", "Roy")
    assert shown["phoneNumbers"] == [{"type": "mobile", "value": "55555555555"}]
    assert (account(ann).username, str(account(ann)), account(ann).email) == ("ann", "Ann Roy", "roy@contoso.local")


def test_a_manager_is_taken_in_each_shape_and_removed_in_each(directory, ann, ben):
    path, bens, full = f"Users/{directory.user(ann)}", directory.user(ben), f"{ENTERPRISE}:manager"
    for setting, removal in [
        ({"path": full, "value": bens}, {"op": "Remove", "path": full}),
        ({"path": full, "value": {"value": bens}}, {"op": "Replace", "path": full, "value": ""}),
        ({"path": "manager", "value": [{"$ref": None, "value": bens}]}, {"op": "Remove", "path": "manager"}),
        ({"value": {full: bens}}, {"op": "Add", "path": full, "value": directory.user(ann)}),
    ]:
        assert directory.patch(path, {"op": "Add", **setting}).json()[ENTERPRISE]["manager"]["value"] == bens
        assert account(ann).manager == account(ben)
        assert directory.patch(path, removal).status_code == 200
        assert account(ann).manager is None


def test_a_removal_takes_out_those_whom_it_names_and_nobody_else(directory, ann, ben):
    anns = directory.user(ann)
    for named, left in [
        ([{"value": anns}], ["ben"]),
        ([{"Value": anns, "display": "Ann Roy", "$ref": "https://elsewhere.example/Users/1"}], ["ben"]),
        ([{"value": anns}, {"value": str(uuid4())}, {"value": directory.user(ben)}], []),
        ([{"value": str(uuid4())}], ["ann", "ben"]),
        ([{}], ["ann", "ben"]),
        ([], ["ann", "ben"]),
    ]:
        directory.join("Sales", ann, ben)
        directory.patch(f"Groups/{directory.group('Sales')}", {"op": "Remove", "path": "members", "value": named})
        assert members("Sales") == left, named


def test_entras_default_mapping_is_refused_and_the_fix_is_named(directory, ann):
    answer = directory.send("POST", "Users", user_body(ann) | {"externalId": "ann.lee"})
    assert refusal(answer) == 400
    assert "map objectId to externalId" in answer.json()["detail"]
    assert not User.objects.filter(username="ann").exists()


def test_a_faulty_request_gets_a_scim_error_and_changes_nothing(directory, ann, ben, practice):
    directory.join("Sales", ann)
    anns, sales, cy = f"Users/{directory.user(ann)}", f"Groups/{directory.group('Sales')}", practice.people.add("cy")
    directory.user(ben), directory.group("Legal")
    disable = {"op": "Replace", "path": "active", "value": "False"}

    def patch(*operations):
        return {"schemas": [PATCH], "Operations": list(operations)}

    before = everything()
    for status, method, path, body in [
        (409, "POST", "Users", user_body(ann)),
        (409, "POST", "Users", user_body(cy) | {"userName": "ANN@contoso.example"}),
        (409, "POST", "Users", user_body(cy) | {"externalId": ann.oid.upper()}),
        (409, "POST", "Groups", group_body("Sales")),
        (409, "POST", "Groups", group_body("SALES")),
        (409, "PATCH", sales, patch({"op": "Replace", "path": "displayName", "value": "legal"})),
        (409, "PATCH", anns, patch({"op": "Replace", "path": "externalId", "value": ben.oid})),
        (400, "POST", "Users", user_body(cy) | {"userName": " "}),
        (400, "POST", "Users", user_body(cy) | {"userName": None}),
        (400, "POST", "Users", user_body(cy) | {"userName": "x" * 300}),
        (400, "POST", "Users", user_body(cy) | {"emails": "cy@contoso.example"}),
        (400, "POST", "Users", user_body(cy) | {"title": "x" * 20_000}),
        (400, "POST", "Users", user_body(cy) | {ENTERPRISE: {"manager": str(uuid4())}}),
        (400, "POST", "Users", [user_body(cy)]),
        (400, "POST", "Groups", group_body("\u200b")),
        (400, "POST", "Groups", group_body("x" * 151)),
        (400, "POST", "Groups", group_body("New") | {"members": [{"value": str(uuid4())}]}),
        (400, "POST", "Groups", group_body("New") | {"members": [{}]}),
        (400, "PATCH", sales, patch({"op": "Add", "path": "members", "value": [{"value": directory.group("Legal")}]})),
        (400, "PATCH", sales, patch({"op": "Remove", "path": "displayName"})),
        (400, "PATCH", anns, patch(disable, {"op": "Add", "path": "manager", "value": "nobody"})),
        (400, "PATCH", anns, patch(disable, {"op": "Move", "path": "title"})),
        (400, "PATCH", anns, patch(disable | {"value": "perhaps"})),
        (400, "PATCH", anns, patch({"op": "Replace", "path": "id", "value": str(uuid4())})),
        (400, "PATCH", anns, patch({"op": "Replace", "path": "emails[", "value": "x"})),
        (400, "PATCH", anns, patch({"op": "Remove", "path": "userName"})),
        (400, "PATCH", anns, patch({"op": "Remove"})),
        (400, "PATCH", anns, patch("disable", 7, None)),
        (400, "PATCH", anns, {"schemas": [PATCH], "Operations": disable}),
        (400, "PATCH", anns, {}),
        (400, "PUT", anns, {}),
        (413, "PATCH", anns, patch(*[disable] * 1001)),
        (404, "PATCH", f"Users/{uuid4()}", patch(disable)),
        (404, "DELETE", "Users/ann", None),
        (404, "GET", "Printers", None),
        (405, "DELETE", "Users", None),
        (501, "POST", "Bulk", {}),
    ]:
        assert refusal(directory.send(method, path, body)) == status, (method, path, body)
    for content in (b"", b"{", b"\xff\xfe\x00", b"[" * 100_000):
        assert refusal(directory.http.post("Users", content=content)) == 400
    for wanted in ("userName", 'userName eq "a', "(" * 400, 'userName eq "' + "x" * 1000 + '"'):
        assert refusal(directory.send("GET", "Users", filter=wanted)) == 400
    assert refusal(directory.send("GET", "Users", count="many")) == 400
    assert everything() == before


def test_only_a_present_admins_key_with_the_scope_gets_in(directory, api_key, visit, deputy, root, ada, alice):
    for status, authorization in [(401, ""), (401, "Bearer dpt_x"), (403, f"Bearer {api_key(root, 'chat')}")]:
        assert refusal(directory.http.get("Users", headers={"Authorization": authorization})) == status
    assert visit(root).get("/scim/v2/Users").status_code == 401
    assert directory.http.get("http://127.0.0.1/api/conversations").status_code == 403
    assert directory.http.get("http://127.0.0.1/api/approvals").status_code == 403
    with pytest.raises(CommandError, match="Only an admin's key"):
        deputy("apikeys", "create", "alice", "--scope=scim")
    actions.set_roles(root, admin=False, groups=[], by=ada)
    assert refusal(directory.send("GET", "Users")) == 403


def test_someone_who_is_deleted_is_offboarded_and_gets_the_same_account_if_restored(directory, ann):
    directory.join("Sales", ann)
    path, user = f"Users/{directory.user(ann)}", account(ann)
    assert directory.send("DELETE", path).status_code == 204
    assert (account(ann).is_active, members("Sales")) == (False, [])
    assert refusal(directory.send("DELETE", path)) == 404
    assert refusal(directory.patch(path, {"op": "Replace", "path": "active", "value": "True"})) == 404
    directory.leave("Sales", ann)
    assert directory.send("POST", "Users", user_body(ann)).status_code == 201
    assert (account(ann), account(ann).is_active) == (user, True)


def test_the_directory_does_not_undo_an_admins_offboarding(directory, deputy, ann):
    path = f"Users/{directory.user(ann)}"
    deputy("users", "offboard", "ann")
    directory.set_active(ann, True)
    assert directory.send("GET", path).json()["active"] is account(ann).is_active is False


def test_a_member_by_hand_outlasts_the_directory_and_its_group(directory, deputy, ann, ben):
    directory.user(ann)
    deputy("users", "roles", "ann", "--join=sales")
    directory.join("Sales", ann, ben)
    assert Group.objects.filter(name__iexact="sales").count() == 1
    directory.leave("Sales", ann)
    assert members("Sales") == ["ann", "ben"]
    with pytest.raises(CommandError, match="from the directory"):
        deputy("users", "roles", "ben", "--leave=Sales")
    directory.send("DELETE", f"Groups/{directory.group('Sales')}")
    assert members("Sales") == ["ann"]


def test_a_groups_name_alone_brings_no_role(directory, deputy, ann):
    directory.join("auditors", ann)
    deputy("groups", "add", "IT", "--role=admin")
    namesake = group_body("IT") | {"members": [{"value": directory.user(ann)}]}
    assert refusal(directory.send("POST", "Groups", namesake)) == 409
    assert not account(ann).is_staff
    deputy("groups", "set", "IT", "--object-id", group_body("IT")["externalId"])
    directory.join("IT", ann)
    assert account(ann).is_superuser


def test_the_last_admin_is_not_deactivated(directory, visit, root, practice):
    visit(root).add_method("microsoft", "root")
    path = f"Users/{directory.user(practice.people['root'])}"
    for answer in directory.patch(path, {"op": "Replace", "value": {"active": False}}), directory.send("DELETE", path):
        assert (refusal(answer), answer.json()["detail"]) == (409, "Make someone else an admin first.")
    assert User.objects.get(pk=root.pk).is_active


def test_names_stay_text_in_pages_and_exports(directory, deputy, visit, root, practice):
    odd = practice.people.add("odd", "=cmd()@contoso.example", full_name="<b>Odd</b> \u202eOne\x00\ud800")
    answer = directory.http.post("Users", content=json.dumps(user_body(odd)))
    team = group_body("=SUM(1)<b>x</b>") | {"members": [{"value": answer.json()["id"]}]}
    assert directory.send("POST", "Groups", team).status_code == 201
    user, browser = account(odd), visit(root)
    assert not {"\u202e", "\x00"} & set(str(user))
    for page in (
        "identity/user/",
        f"identity/user/{user.pk}/change/",
        "auth/group/",
        f"auth/group/{user.groups.get().pk}/change/",
    ):
        text = browser.get(f"/admin/{page}").text
        assert ("&lt;b&gt;" in text, "<b>" in text) == (True, False), page
    cells = [cell for row in csv.reader(deputy("audit", "export", "--format=csv").splitlines()) for cell in row]
    assert any("=SUM" in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith("=")]


@pytest.mark.scaled
def test_the_same_person_sent_twice_at_once_is_made_once(directory, race, ann):
    answers = race(*[lambda: directory.send("POST", "Users", user_body(ann)).status_code] * 3)
    assert sorted(answers) == [201, 409, 409]
    assert User.objects.filter(email=ann.address).count() == 1
