from assistant.demo.people import People
from tests.e2e.screenshots.camera import PHONE
from tests.e2e.screenshots.scenes.cards import WITH_AN_ADMIN
from tests.e2e.screenshots.visitor import DECIDE, Visitor
from tests.support import provisioner

FIRST_ROW = "#result_list tbody a"


def deciding(stage):
    stage.person("alice").ask("Delete the staging database", DECIDE).approve(WITH_AN_ADMIN)
    root = stage.person("root").go("/admin/").shoot("admin-index")
    root.go("/admin/monitoring/sample/").shoot("admin-overview")
    root.go("/admin/approvals/approval/").shoot("admin-queue").click(FIRST_ROW).shoot("admin-decide")
    root.go("/admin/audit/action/").shoot("admin-action-history")
    root.go("/admin/audit/entry/").shoot("admin-audit").click(".records a").shoot("admin-audit-entry")


def rules(stage):
    root = stage.person("root").go("/admin/approvals/rule/").shoot("admin-rules-empty")
    root.go("/admin/approvals/rule/add/").click("[name=_save]").shoot("admin-rule-refused")
    with root.page.expect_popup() as opened:
        root.click("#add_id_group")
    Visitor(opened.value, stage.camera).see("#id_name").shoot("admin-popup").fill(name="Finance").page.press(
        "#id_name", "Enter"
    )
    root.page.locator("#id_group option:checked", has_text="Finance").wait_for(state="attached")
    root.fill(pattern="mcp_erp_*", decider="group").click("[name=_save]")
    root.click("details.panel summary").shoot("admin-rules")
    root.click(FIRST_ROW).click(".deletelink").shoot("admin-rule-delete")
    root.go("/admin/approvals/switches/").shoot("admin-switches")


def people(stage):
    root = stage.person("root").go("/admin/identity/user/").shoot("admin-people")
    root.page.locator(".action-select").first.check()
    root.fill(action="offboard").click("[name=index]").shoot("admin-offboard")
    root.go("/admin/identity/user/add/").fill(username="audrey", name="Audrey (practice auditor)")
    root.click("[name=auditor]").shoot("admin-person").click("[name=_save]").shoot("admin-invitation")
    auditor = stage.visit(root.page.locator(".invitation").input_value()).shoot("invitation").click(".door .primary")
    auditor.shoot("invitation-add-method").go("/admin/").shoot("admin-index-auditor")
    auditor.click("[data-opens=no-way-back]").see("#no-way-back").shoot("sign-out-warning", only="desktop")
    auditor.click("#no-way-back [data-closes]").page.set_viewport_size(PHONE)
    auditor.click(".topbar .drawer-button").click("[data-opens=no-way-back]").shoot("sign-out-warning", only="phone")
    root.go("/admin/identity/user/?q=audrey").page.locator(".action-select").check()
    root.fill(action="free").click("[name=index]").shoot("admin-free")
    root.go("/admin/identity/user/?q=audrey").click(FIRST_ROW)
    other_tab = Visitor(root.page.context.new_page(), stage.camera).go(root.page.url)
    other_tab.click("[name=auditor]").click("[name=_save]").see(".notice.success").page.close()
    root.click("[name=_save]").shoot("admin-stale-form")


def directory(stage):
    root = stage.person("root").go("/account/").click("#keys summary")
    root.page.check("[name=key-scopes][value=scim]")
    root.shoot("account-scim-key").fill(**{"key-name": "Entra"}).page.press("[name=key-name]", "Enter")
    key = root.page.get_by_text("dpt_").or_(root.page.locator("[value^=dpt_]")).first
    people = People()
    with provisioner.client(stage.demo.url, key.get_attribute("value") or key.inner_text()) as http:
        entra, teams = provisioner.Provisioner(http), provisioner.staff(people)
        entra.provision(dict(list(teams.items())[:2]))
        entra.move(people["bruno.abe"], teams, "Sales Lagos")
        entra.set_active(people["bruno.abe"], False)
    root.go("/admin/auth/group/").shoot("admin-groups")
    root.go("/admin/auth/group/?q=Lagos").click(FIRST_ROW).shoot("admin-group")
    root.go("/admin/identity/user/?q=bruno").shoot("admin-people-provisioned").click(FIRST_ROW).shoot("admin-leaver")
    root.go("/admin/audit/entry/?person=bruno.abe").shoot("admin-leaver-log")


def services(stage):
    root = stage.person("root").go("/admin/mcp/server/").shoot("admin-mcp").click(FIRST_ROW).shoot("admin-mcp-server")
    root.go("/admin/operations/operation/").shoot("admin-operations").click(FIRST_ROW).shoot("admin-operation")
    root.go("/admin/huaweicloud/agency/").click(FIRST_ROW).shoot("admin-huawei-cloud")


def budgets(stage):
    bob = stage.person("bob").ask("word " * 3000)
    root = stage.person("root").go("/admin/spending/budget/").shoot("admin-budgets-empty")
    spent = root.go("/admin/chat/usage/").page.locator("tr:has-text('Bob Okafor') td").last.inner_text()
    amount = f"{float(spent.lstrip('<$')) + 0.02:.2f}"
    root.go("/admin/spending/budget/add/").fill(scope="person", amount=amount).click("[name=_save]")
    root.shoot("admin-budget-refused").page.select_option("#id_user", label="bob (Bob Okafor)")
    root.click("[name=_save]").see(".standings")
    root.go("/admin/spending/budget/add/").fill(scope="everyone", amount="500").click("[name=_save]")
    while not bob.page.locator(".answer-warning").count():
        bob.ask("word " * 600)
    bob.shoot("budget-warning")
    while not bob.page.locator(".chat[data-status=failed]").count():
        bob.ask("word " * 600)
    bob.shoot("budget-stop").go("/account/").shoot("budget-account")
    root.go("/admin/spending/budget/").shoot("admin-budgets")
    root.go("/admin/chat/usage/").shoot("admin-usage").fill(by="group").click(".filters .primary")
    root.shoot("admin-usage-groups")
    root.go("/admin/spending/budget/").click(f"{FIRST_ROW}:has-text('Bob')").fill(amount="50").click("[name=_save]")
