import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink_support.secrets import redact

# Joined here, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4e5F6g7H8i9J0" * 2


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("key ", "sk-" + RANDOM, " works"),
        ("", "sk-ant-api03-" + RANDOM, "."),
        ("", "sk-proj-" + RANDOM, ""),
        ("id ", "AKIA" + "IOSFODNN7EXAMPLE", ","),
        ("", "AIza" + RANDOM, ""),
        ("", "sk_" + "live_" + RANDOM, ""),
        ("密钥", "ghp_" + RANDOM, "过期"),
        ("", "github_pat_" + RANDOM, ""),
        ("", "xoxb-" + "1234567890-" + RANDOM, ""),
        ("", "hf_" + RANDOM, ""),
        ("jwt ", "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0abc." + RANDOM, " ok"),
        ("Authorization: Bearer ", RANDOM, ""),
        ("Authorization: Basic ", "dXNlcjpodW50ZXIy", ""),
        ("postgres://app:", "hunter2", "@db:5432/x"),
        ("redis://:", "p@ss:word", "@cache/0"),
        ("DB_PASSWORD=", "swordfish", " make run"),
        ("DB_PASS=", "swordfish", ""),
        ('password = "', "correct horse battery", '"'),
        ('{"api_key": "', RANDOM, '"}'),
        ("password: ", "hunter2", "\nuser: me"),
        ("the password is ", "Tr0ub4dor&3", "."),
        ("export AWS_SECRET_ACCESS_KEY=", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY", ""),
        ("https://x.example/?token=", "abc123def456", "&page=2"),
        ("Server=db;Password=", "s3cret!", ";Port=1"),
        ("mysql --password=", "s3cret", " shop"),
        ("a ", "-----BEGIN RSA PRIVATE KEY-----\nMII\nabc\n-----END RSA PRIVATE KEY-----", " b"),
        ("", f"-----BEGIN OPENSSH PRIVATE KEY-----\n{RANDOM}\n{RANDOM}", "\n\nIt was cut."),
        ("a ", "<private>my <private>inner</private>\nsalary</private>", " b"),
        ("a ", "<PRIVATE>never closed", ""),
    ],
)
def test_a_secret_goes_and_its_surroundings_stay(before, secret, after):
    text, [kind] = redact(before + secret + after)

    assert text == f"{before}[REDACTED {kind}]{after}"
    assert redact(text) == (text, set())


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f9a1c07be5d4e2f8a6b9c0d1e2f3a4b5c6d7e8f",
        "Request 123e4567-e89b-12d3-a456-426614174000 failed",
        "sha256:" + "ab12" * 16,
        "The password is stored in the vault",
        "password: required",
        "password = os.environ['DB_PASSWORD']",
        "token = get_token()",
        "connect(password=password)",
        "api_key = settings.api_key",
        "API_KEY=${API_KEY}",
        "max_tokens = 4096",
        "if token == other_token:",
        "postgres://app:${PASSWORD}@db/x",
        "http://localhost:8080/users/@me",
        "git@github.com:org/repo.git",
        "Use Bearer authentication",
        "task-runner-with-a-very-long-descriptive-name and sk-learn-is-a-library-for-models",
        "a stray </private> tag",
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == (text, set())


def test_a_value_is_known_by_its_json_key():
    assert redact("swordfish", "dbPassword") == ("[REDACTED password]", {"password"})
    assert redact("swordfish", "fish") == ("swordfish", set())


@pytest.mark.parametrize(
    "unit",
    ["eyJ", "eyJ-", "sk-", "://a:", "token=", 'token:"', "-----BEGIN PRIVATE KEY-----", "pass"],
)
def test_a_megabyte_of_near_misses_ends(unit):
    text, _ = redact(unit * (1_000_000 // len(unit)) + " the end")

    assert text.endswith(" the end")


@given(st.text(), st.text())
def test_a_key_is_found_in_any_surroundings(before, after):
    assert RANDOM not in redact(f"{before} ghp_{RANDOM} {after}")[0]


@pytest.mark.parametrize(
    "command",
    [
        "mysql -u root -p{} shop",
        "curl -s -u admin:{} localhost",
        "sshpass -p {} ssh box",
        "docker login --password {} registry",
    ],
)
def test_a_password_on_a_command_line_is_redacted(command):
    assert redact(command.format("Zx81kkq0Pp"))[0] == command.format("[REDACTED password]")
    assert redact(command.format("$PASSWORD"))[0] == command.format("$PASSWORD")


def test_talk_of_such_flags_is_kept():
    text = "Pass --password or --token when asked, and run mysql -p -h db"

    assert redact(text)[0] == text


PIECES = [
    "password",
    "token: ",
    "=",
    '"',
    " ",
    "\n",
    "://",
    "a:b@c",
    "<private>",
    "</private>",
    RANDOM,
]


@given(st.lists(st.text(max_size=8) | st.sampled_from(PIECES), max_size=10).map("".join))
@settings(derandomize=True)
def test_text_changes_only_with_a_notice_and_only_once(text):
    redacted, notices = redact(text)

    assert (redacted != text) == bool(notices)
    assert redact(redacted)[0] == redacted
