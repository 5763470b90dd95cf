"""Tool calls that many tests have the model make."""

EVERY_SCOPE = "Mail.ReadWrite Mail.Send Calendars.ReadWrite User.ReadBasic.All Files.Read"
LIST_MAIL = ("list_emails", {})
STAR = ("github_star_repository", {"owner": "contoso", "repo": "widgets"})


def mail(to="ann@contoso.example", body="Noon suits me.", **more):
    return ("send_email", {"to": [to], "subject": "Lunch", "body": body, **more})


def transfer(task="Restart the production server.", agent="operations"):
    return ("transfer_to_agent", {"agent": agent, "task": task})


def operation(name="restart server", **parameters):
    return ("run_operation", {"name": name, "parameters": parameters or {"server": "production"}})
