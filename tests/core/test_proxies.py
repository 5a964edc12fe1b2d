import pytest

from bethink import proxy_for

FACT = "Prices are integer cents"
LOOPBACK = """
    localhost LOCALHOST. api.localhost ip6-localhost 127.0.0.1 127.8.9.10 127.1 0.0.0.0
    [::1] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] user:password@localhost
""".split()


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"])
def test_only_loopback_goes_round_the_proxy(proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, proxy.address)

    assert [host for host in LOOPBACK if proxy_for(f"http://{host}:11434/v1")] == []
    for host in ("localhost.example", "127.0.0.1.example", "localhost@a.example", "192.0.2.1"):
        assert proxy_for(f"http://{host}/v1") == f"http://{proxy.address}"


@pytest.mark.parametrize(
    ("entry", "host", "is_exempt"),
    [
        ("*", "a.example", True),
        ("A.example", "b.a.example", True),
        (".example", "a.example", True),
        ("*.example", "a.example", True),
        ("a.example:8000", "a.example:8000", True),
        ("https://a.example", "a.example", True),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("2001:db8::1", "[2001:db8::1]", True),
        ("a.example", "data.example", False),
        ("a.example:8000", "a.example:9000", False),
        ("192.0.2.1", "192.0.2.7", False),
    ],
)
def test_no_proxy_is_honoured(proxy, monkeypatch, entry, host, is_exempt):
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    monkeypatch.setenv("no_proxy", f"other.example, {entry}")

    assert (proxy_for(f"https://{host}/") is None) == is_exempt


@pytest.mark.usefixtures("proxied")
def test_an_embedder_on_loopback_is_reached_directly(start, endpoint):
    store = start(endpoint.config())
    store.remember(FACT)

    page = store.search("money")
    assert ([hit.content for hit in page.items], page.warnings) == ([FACT], [])


def test_an_embedder_elsewhere_is_reached_through_the_proxy(start, endpoint, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.address)
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    store = start(endpoint.config(url="http://embedder.invalid/v1"))
    store.remember(FACT)

    assert "HTTP 403" in store.search("cents").warnings[0]
    assert proxy.asked == ["http://embedder.invalid/v1/embeddings"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("socks4://me:hunter2@{}", "ALL_PROXY names a socks4 proxy"),
        ("socks://me:hunter2@{}", "use an http, https or socks5 proxy"),
        ("http://me:hunter2@{}x", "proxy is not a valid URL"),
    ],
)
def test_an_unusable_proxy_fails_only_what_needs_it(
    start, endpoint, proxy, monkeypatch, value, message
):
    monkeypatch.setenv("ALL_PROXY", value.format(proxy.address))
    store = start(endpoint.config(url="http://embedder.invalid/v1", retries=0))
    store.remember(FACT)

    page = store.search("cents")
    assert [hit.content for hit in page.items] == [FACT]
    assert message in page.warnings[0]
    assert "hunter2" not in page.warnings[0]


def test_a_socks_proxy_is_taken_where_no_other_is_named(proxy, monkeypatch):
    monkeypatch.setenv("all_proxy", f"socks5h://{proxy.address}")

    assert proxy_for("https://a.example/") == f"socks5h://{proxy.address}"
