import json
import random
import re
import string
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink import InvalidInputError
from bethink_support.secrets import redact

# Joined here, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4e5F6g7H8i9J0" * 2

# Model-written. Each form of a secret has {SECRET} in the place of its value.
CASES = [json.loads(file.read_text()) for file in sorted(Path(__file__).parent.glob("redaction/*"))]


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
        ("My salary is ", "<private> 91000, never closed", ""),
        ("Notes:\n", "<private>\nThe deal is off", ""),
        ("Ship to the ", "<private>Acme</private>", " office"),
        ("Hi", "<Private>Ada</Private>", "!"),
        ("A PKey<Private> signs. ", "<private>It is Ada's</private>", " Deploy from main."),
        ("Use <private> for this: ", "<private>91000</private>", ". Deploy from main."),
        ("", "<private>Ada's PKey<Private> is old</private>", " Deploy from main."),
        ("POSTGRES_PASSWORD=", "kX9(mQ2vLp7", ""),
        ("Send it to the ", "<private> block 7, flat 3</private>", " today"),
        ("a ", '<private reason="pay">91000</private>', " b"),
        ("The cause was ", "<private> burnout, never closed", ""),
        ("Tell Bob ", "<private> the deal is off", ""),
        ("  POSTGRES_PASSWORD: ", "kX9(mQ2vLp7", ""),
        ("the password is ", "a8f(3kd)", "."),
        ("JWT_SECRET=", "hunter2", ""),
        ("*:5432:*:app:", "swordfish", ""),
        ("POSTGRES_PASSWORD=", "postgres", " docker compose up"),
        ("DB_PASSWORD=", "correct_horse_battery", ""),
        ("PGPASSWORD=", "Blue.Falcon", " psql"),
        ("postgres://bob:", "ab/Xk29dLq0", "@db/x"),
        ("http://a:80/x,redis://:", "hunter2", "@cache/0"),
        ("connect(password=", "Xk29dLq0", ", port=1)"),
        ('password = "', "cut-off-her3", ""),
        ("İİ password=", "hunter2", " İ"),
        ("token=", RANDOM * 20, " end"),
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
        "max_token=100000",
        "Wrap secrets in a <private> tag. Deploy from main.",
        "I added <private> support. Deploy from main.",
        "Open a <private> tag, and close it with </private> later.",
        "password = sha256(pw1)",
        "api(token=token).update_resource_group(",
        "--db-password requires --db-user, and sshpass -p is insecure",
        "Error: invalid password: mismatch",
        "ports: 127.0.0.1:5432:5432",
        "PKey<Private>",
        "PKey<Private> signs, and Rsa<Private> decrypts.",
        "Open with `<private>`, write the text, and close with `</private>`. Deploy from main.",
        "Put it between <private> and </private>. Deploy from main.",
        "<Reference><Private>False</Private></Reference>",
        "EVP_PKEY *EVP_PKEY_CTX_get0_pkey(xmlSecKeyInfoCtxPtr ctx);",
        'START = "-----BEGIN PRIVATE KEY-----"\nEND = "-----END PRIVATE KEY-----"',
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == (text, set())


def test_a_random_value_goes_in_every_form():
    draw = random.Random(0)
    forms = [form for cases in CASES for form in cases["secrets"]] * 5

    for form in forms:
        secret = "".join(draw.choices(string.ascii_letters + string.digits, k=32))
        text, _ = redact(form.replace("{SECRET}", secret))

        assert not any(secret[at : at + 8] in text for at in range(25)), form
        assert redact(text) == (text, set())


def test_a_password_that_a_person_chose_goes_in_every_form():
    for form, password in (case for cases in CASES for case in cases.get("passwords", [])):
        stored = redact(form.replace("{SECRET}", password))[0]

        assert re.sub(r"\[REDACTED \w+\]", "{SECRET}", stored) == form


def test_lines_that_only_resemble_a_secret_survive():
    lines = [line for cases in CASES for line in cases["ordinary"]]

    assert [redact(line)[0] for line in lines] == lines


def test_a_random_word_stays_if_it_is_called_an_id():
    assert redact(RANDOM)[0] == "[REDACTED secret]"
    assert redact(RANDOM, "userId")[0] == RANDOM
    assert redact(f"The user id is {RANDOM}")[1] == set()


def test_a_random_key_names_a_memory_but_a_providers_token_does_not(store):
    assert store.get(store.remember("Ada's cart", key=RANDOM).id).key == RANDOM

    with pytest.raises(InvalidInputError, match="key looks like it holds a secret"):
        store.remember("Ada's cart", key=f"ghp_{RANDOM}")


def test_a_pattern_of_the_users_leaves_markers_alone():
    patterns = [re.compile("secret|RED")]

    assert redact("a secret", extra=patterns)[0] == "a [REDACTED secret]"
    assert redact("a [REDACTED secret]", extra=patterns)[1] == set()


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
    *"key @ ' ` ( ) , hunter2 mysql -p [REDACTED <Private>".split(),
]


@given(st.lists(st.text(max_size=8) | st.sampled_from(PIECES), max_size=10).map("".join))
@settings(derandomize=True)
def test_text_changes_only_with_a_notice_and_only_once(text):
    redacted, notices = redact(text)

    assert (redacted != text) == bool(notices)
    assert redact(redacted)[0] == redacted
