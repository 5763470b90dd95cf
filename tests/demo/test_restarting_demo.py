from datetime import UTC

from assistant.demo.model import Calls, Say
from assistant.demo.seed import prepare_today, resumed_practice


def test_a_restart_changes_nothing_that_a_waiting_card_shows(tmp_path, alice, ask):
    def start():
        with resumed_practice(tmp_path / "practice.json", UTC) as practice:
            return practice.jobs.url, practice.wiki.url, practice.graph.find_mail("alice", "Budget"), practice.filled_at

    first, second = start(), start()
    assert second[3] > first[3]
    ask(alice)
    assert start() == second


def test_the_connection_that_the_demo_starts_with_can_write_to_github(chat, practice):
    chat.user.connections.all().delete()
    prepare_today(practice)
    issue = {"owner": "contoso", "repo": "widgets", "title": "It hangs", "body": "For hours."}
    chat.say("Open an issue in contoso/widgets", Calls(("github_create_issue", issue)))
    chat.decide(chat.card, Say("Done."))
    assert [each.title for each in practice.github.opened] == ["It hangs"]
