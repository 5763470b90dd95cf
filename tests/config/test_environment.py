import os

import environ
import pytest
from django.core.exceptions import ImproperlyConfigured

from config import environment


@pytest.fixture
def variables(monkeypatch):
    monkeypatch.setattr(environ.Env, "ENVIRON", variables := {})
    return variables


@pytest.fixture
def load(variables, tmp_path):
    def load(content):
        (tmp_path / ".env").write_bytes(content)
        environment.load_dotenv(tmp_path / ".env")
        return variables

    return load


@pytest.mark.parametrize(
    "content",
    [
        b"A=$x#1'y\nB=2\n",
        b"\xef\xbb\xbfA=$x#1'y\r\nB=2\r\n",
        b"A=\"$x#1'y\"\nB='2'",
        b"export A=$x#1'y\n  export  B=2",
        b"A = $x#1'y  \n\n# A comment\nB\t=\t2",
        b'A="$x#1\'y" # the first\nB=2 # the second',
        "A=$x#1'y\r\nB=2\r\n".encode("utf-16"),
    ],
)
def test_a_dotenv_file_reads_the_same_however_it_was_saved(load, content):
    assert load(content) == {"A": "$x#1'y", "B": "2"}
    assert environment.text("A") == "$x#1'y"


@pytest.mark.parametrize("value", [r"CONTOSO\nancy\\x", "${HOME}", "C:\\", "é—✅"])
@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_value_is_taken_as_it_is_written(load, value, quote):
    assert load(f"A={quote}{value}{quote}".encode()) == {"A": value}


def test_the_environment_wins_over_the_file(load, variables):
    variables["A"] = "set"
    assert load(b"A=file\nB= # nothing") == {"A": "set", "B": ""}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"A=1\nsk-secret", "line 2: expected NAME=value"), (b'A="sk-secret', "not closed"), (b"A=caf\xe9", "UTF-8")],
)
def test_a_broken_file_is_named_without_its_content(load, content, cause):
    with pytest.raises(ImproperlyConfigured, match=cause) as caught:
        load(content)
    assert "sk-secret" not in str(caught.value)


@pytest.mark.parametrize("written", ["https://x.example/v1", "https://x.example/v1/", " https://x.example/v1// "])
def test_a_url_means_the_same_with_or_without_its_slash(variables, written):
    variables["U"] = written
    assert environment.url("U") == "https://x.example/v1"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("x.example", "must start with https://"),
        ("http://x.example", "must use https"),
        ("https://x.example:port", "not a URL"),
        ("https://me:pw@x.example", "user name or password"),
        ("https://x.example/v1.0", "without a path"),
    ],
)
def test_a_bad_url_names_its_variable_and_fault(variables, written, cause):
    variables["U"] = written
    with pytest.raises(ImproperlyConfigured, match=f"^U .*{cause}"):
        environment.url("U", origin=True)


def test_plain_http_needs_loopback_or_a_listed_host(variables):
    variables |= {"A": "http://localhost:1", "B": "http://gpu.example:8000", "DEPUTY_HTTP_HOSTS": "GPU.example"}
    assert (environment.url("A"), environment.url("B")) == (variables["A"], variables["B"])


def test_a_key_is_generated_once_for_the_owner_alone(variables, tmp_path):
    keys = [environment.key("DEPUTY_AUDIT_KEY", tmp_path, lambda: os.urandom(8).hex()) for _ in range(2)]
    assert keys[0] == keys[1]
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("audit_key", 0o600)]


def test_with_redis_a_key_must_be_given(variables, tmp_path):
    variables["REDIS_URL"] = "redis://127.0.0.1"
    with pytest.raises(ImproperlyConfigured, match="DEPUTY_AUDIT_KEY must be set"):
        environment.key("DEPUTY_AUDIT_KEY", tmp_path, str)
