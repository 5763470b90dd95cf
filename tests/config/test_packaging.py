"""Deputy installed outside the checkout. Its dependencies come from this environment, so no index is needed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.services import free_port, wait_until

CHECKOUT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize(("source", "command"), [(wheel, "serve"), (git_url, "demo")])
@pytest.mark.slow
def test_the_installed_command_serves_pages_from_any_folder(tmp_path, source, command):
    target = tmp_path / "installed"
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", target, source(tmp_path)], check=True)
    (tmp_path / "config.py").write_text("raise SystemExit('This is not the config package.')")
    port, output = free_port(), tmp_path / "output"
    # Ahead of the editable install of the checkout.
    path = str(target)
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": path}
    with output.open("w") as log:
        server = subprocess.Popen(
            [target / "bin/deputy", command, "--port", str(port)], cwd=tmp_path, env=variables, stdout=log, stderr=log
        )
    try:
        wait_until(lambda: "running at" in output.read_text() or server.poll() is not None, 120)
        assert server.poll() is None, output.read_text()
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False) as browser:
            page = browser.get("/").raise_for_status()
            assets = re.findall(r'"(/static/[^"#]+)', page.text)
            assert assets
            assert {browser.get(asset).status_code for asset in assets} == {200}
            assert "登录" in browser.get("/", headers={"Accept-Language": "zh-CN"}).text
            assert browser.get("/ready").status_code == 200
    finally:
        server.terminate()
        assert server.wait(60) == 0, output.read_text()
    assert (target / "config/templates/base.html").exists()
    assert not list(target.rglob("*.sqlite3"))
    assert ("one-time link" in output.read_text()) == (command == "serve")
