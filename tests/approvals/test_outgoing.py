import asyncio
import socket

import aiohttp
import httpx2
import pytest
import requests

from approvals.base import outgoing
from tests.fixtures.outgoing import listening


def by_httpx(url):
    return httpx2.get(url, **outgoing.for_httpx(url)).text


def by_async_httpx(url):
    async def get():
        async with httpx2.AsyncClient(**outgoing.for_httpx(url)) as client:
            return (await client.get(url)).text

    return asyncio.run(get())


def by_requests(url):
    return requests.get(url, timeout=10, **outgoing.for_requests(url)).text


def by_aiohttp(url):
    async def get():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(resolver=aiohttp.ThreadedResolver())) as http:
            return await (await http.get(url, ssl=outgoing.tls(), proxy=outgoing.proxy_for(url))).text()

    return asyncio.run(get())


@pytest.fixture(params=[by_httpx, by_async_httpx, by_requests, by_aiohttp])
def get(request):
    return request.param


@pytest.fixture
def why(get):
    def why(url):
        with pytest.raises((httpx2.HTTPError, aiohttp.ClientError, OSError)) as raised:
            get(url)
        return outgoing.cause(raised.value, url)

    return why


@pytest.fixture(scope="module")
def site():
    def answer(client):
        client.recv(65536)
        client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nhello")

    with listening(answer) as port:
        yield f"http://127.0.0.1:{port}/"


@pytest.fixture
def deaf():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def test_a_private_ca_is_reached_through_a_proxy_with_a_password(get, site, behind_tls, private_ca, proxy):
    private_ca.trust()
    proxy.login = "deputy:p@ss"
    proxy.use("deputy:p%40ss")
    url = behind_tls(site, host="wiki.test")

    assert get(url) == "hello"
    assert proxy.seen == [url.split("/")[2]]


def test_the_standard_certificate_variable_is_followed(get, site, behind_tls, private_ca, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(private_ca.file))

    assert get(behind_tls(site)) == "hello"


def test_a_private_ca_is_added_to_the_systems_and_does_not_replace_them(private_ca):
    before = outgoing.tls().cert_store_stats()["x509"]
    private_ca.trust()

    assert outgoing.tls().cert_store_stats()["x509"] == before + 1


def test_plain_http_to_this_machine_never_goes_through_the_proxy(get, site, proxy):
    proxy.use()

    assert (get(site), proxy.seen) == ("hello", [])


def test_each_fault_of_a_certificate_is_named(why, site, behind_tls, private_ca):
    assert "DEPUTY_CA_FILE" in why(behind_tls(site))
    private_ca.trust()
    assert why(behind_tls(site, days=-1)) == "Its certificate has expired."
    assert why(behind_tls(site, certificate_for="other.test")) == "Its certificate is for another host."
    assert "speaks TLS" in why(site.replace("http:", "https:"))


def test_each_fault_of_a_proxy_is_named_without_its_password(why, proxy, deaf):
    proxy.login = "deputy:right"
    proxy.use("deputy:wrong")
    assert why("https://wiki.test") == "The proxy wants a user name and password, or refused the ones given (407)."
    proxy.refusal = 403
    assert why("https://wiki.test") == "The proxy refused to connect to it (403)."
    proxy.url = deaf
    proxy.use()
    assert why("https://wiki.test").startswith("The proxy does not answer.")


def test_an_unknown_name_and_a_closed_port_are_told_apart(why, closed_network, deaf):
    assert why("https://wiki.test") == "Its name was not found."
    assert why(deaf) == "It refused the connection."


@pytest.mark.parametrize(
    ("exempt", "url", "direct"),
    [
        ("contoso.test", "https://wiki.contoso.test/a", True),
        ("contoso.test", "https://notcontoso.test", False),
        ("a.test, *.contoso.test", "https://WIKI.contoso.test:8443", True),
        ("wiki.test:8443", "https://wiki.test:8443", True),
        ("wiki.test:8443", "https://wiki.test:9000", False),
        ("10.0.0.0/8", "https://10.1.2.3", True),
        ("10.0.0.0/8", "https://11.1.2.3", False),
        ("fd00::/8", "https://[fd00::1]", True),
        ("a.test,*", "https://wiki.test", True),
    ],
)
def test_no_proxy_takes_names_ports_and_networks(closed_network, monkeypatch, exempt, url, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", exempt)

    assert outgoing.proxy_for(url) == (None if direct else "http://proxy.test:3128")
