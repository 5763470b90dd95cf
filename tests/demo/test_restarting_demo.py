from datetime import UTC

from assistant.demo.seed import resumed_practice


def test_a_restart_changes_nothing_that_a_waiting_card_shows(tmp_path, alice, ask):
    def start():
        with resumed_practice(tmp_path / "practice.json", UTC) as practice:
            return practice.jobs.url, practice.wiki.url, practice.graph.find_mail("alice", "Budget"), practice.filled_at

    first, second = start(), start()
    assert second[3] > first[3]
    ask(alice)
    assert start() == second
