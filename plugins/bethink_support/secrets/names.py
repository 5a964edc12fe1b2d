"""What a name, such as DB_PASSWORD or max_token, says of the value that it is given."""

import re
from functools import lru_cache

from bethink_support.secrets.cues import FOREIGN_PASSWORDS, UNSPACED_PASSWORDS

# How much a name promises. The less, the more the value itself must look like a secret.
NOTHING, MAYBE, TOKEN, SECRET, PASSWORD = range(5)

_PASSWORDS = ("password", "passwd", "passphrase", "passcode", *FOREIGN_PASSWORDS)
_GLUED_PASSWORDS = "requirepass masterauth sshpass storepass keypass dbpass rootpw bindpw".split()
# "Pass" is also a test's result and a compiler's step, so it needs one of these before it.
_OWNERS = """
    db database user admin root smtp mail email ftp sftp ssh sql mysql pg postgres redis mongo ldap
    vault proxy auth basic login wifi vpn store key app default become rabbitmq mqtt my new old
""".split()
_KEY_KINDS = """
    api access secret private priv signing encryption account auth master license licence app
    application client consumer service subscription shared jwt hmac aes admin deploy session
""".split()
_TOKEN_KINDS = """
    access auth api bearer refresh session bot oauth secret security personal private admin app
""".split()
_OTHER_KEYS = """
    public pub publishable site cache primary foreign sort partition idempotency row object dedup
    hash map index lookup group routing storage translation host page next continuation cancel sync
    pagination s socket
""".split()
_WEAK = "auth cookie session sid appid salt pepper sig".split()

# After the telling word, these leave the name's meaning as it is.
_QUALIFIERS = """
    prod production dev development staging stage test live local old new base data value string
    str text plain plaintext raw b hex encoded primary secondary backup default v ro rw
""".split()
# And these make it the name of something about the secret.
_ATTRIBUTES = """
    id ids name names file path dir url uri endpoint type kind length len size count limit ref arn
    hash digest fingerprint field label header prefix pattern regex policy env var version expiry
    expires ttl index format algorithm chars alphabet sha md checksum
""".split()

TELLING = {
    *_PASSWORDS,
    *UNSPACED_PASSWORDS,
    "passe",
    *"pass pwd pw secret secrets token tokens key apikey credential credentials creds auth".split(),
}


def words_of(name: str) -> list[str]:
    """In lower case, and without digits."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]


@lru_cache(maxsize=1024)
def promise_of(name: str) -> int:
    if name.endswith(tuple(UNSPACED_PASSWORDS)):
        return PASSWORD

    words = words_of(name)
    most = PASSWORD

    for at in reversed(range(len(words))):
        if promise := _promise_of_word(words[at], words[at - 1] if at else "", name.isupper()):
            return min(promise, most)
        if words[at] in _ATTRIBUTES:
            return NOTHING
        if words[at] not in _QUALIFIERS:
            most = MAYBE

    return NOTHING


def _promise_of_word(word: str, previous: str, is_capitals: bool) -> int:
    if word == "nopasswd":
        return NOTHING
    if word.endswith(_PASSWORDS) or word in _GLUED_PASSWORDS:
        return PASSWORD
    if word in ("pass", "pwd", "pw"):
        is_owned = previous in _OWNERS or (not previous and (is_capitals or word != "pass"))
        return PASSWORD if is_owned else TOKEN
    if word == "pin":
        return PASSWORD if previous in ("card", "sim", "admin", "user", "unlock") else NOTHING
    if word.endswith("secret") or word == "psk":
        return SECRET

    for ending, kinds, otherwise in (("key", _KEY_KINDS, MAYBE), ("token", _TOKEN_KINDS, TOKEN)):
        if word.endswith(ending):
            kind = word.removesuffix(ending) or previous
            return NOTHING if kind in _OTHER_KEYS else SECRET if kind in kinds else otherwise

    if word in ("credential", "credentials", "creds", "bearer", "authorization"):
        return TOKEN

    return MAYBE if word.endswith(("sessionid", "sessid")) or word in _WEAK else NOTHING
