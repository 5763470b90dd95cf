"""The manual's shell examples, run as written against a real installation."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from assistant.demo.model import Say
from tests.support.installation import MANAGE

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
DOCS = Path(__file__).parents[2] / "docs"


def run_example(deputy, page, containing):
    [block] = [b for b in re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL) if containing in b]
    block = re.sub(r"https://deputy\.example\.com|http://127\.0\.0\.1:8000", deputy.url, block)
    script = f'set -eo pipefail\ndeputy() {{ "{sys.executable}" "{MANAGE}" "$@"; }}\n{block}'
    environment = deputy.environment | {"no_proxy": "*", "CURL_HOME": os.devnull}
    result = subprocess.run(["bash", "-c", script], env=environment, cwd=deputy.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_an_it_lead_follows_the_manual(installation, practice):
    deputy = installation
    deputy.add_user("alice", "--group", "sre")
    assert deputy.url in run_example(deputy, "reference/sign-in.md", "users add ann").splitlines()[-1]

    for page, name in (("reference/api.md", "alice"), ("reference/sign-in.md", "ann")):
        practice.model.script(Say(f"Hello, {name}."))
        run = json.loads(run_example(deputy, page, f"apikeys create {name}"))
        assert (run["status"], run["response"]) == ("completed", f"Hello, {name}.")

    run_example(deputy, "reference/approvals.md", "policy add")
    run_example(deputy, "security/provenance.md", "policy add")
    assert len(json.loads(deputy.run("policy", "list", "--json").stdout)) == 6

    (deputy.folder / "token.json").write_text(json.dumps(practice.github.issue("alice")))
    run_example(deputy, "reference/connections.md", "connections import")

    head = deputy.folder / "last-head"
    head.write_text(first := deputy.last_line("audit", "verify"))
    run_example(deputy, "reference/audit.md", "audit verify")
    assert head.read_text().strip() == first
