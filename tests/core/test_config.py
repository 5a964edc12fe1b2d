import json

import pytest

import bethink
from bethink import ConfigError, PluginError, Secret, Settings, hookimpl
from bethink.home import Home
from bethink.loading import load_config


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('storge = "sqlite"', "Unknown key storge; did you mean storage?"),
        ('storage = "sqlit"', "storage: no plugin named sqlit is installed; did you mean sqlite?"),
        ('disable = ["redacton"]', "disable: no plugin named redacton is installed; did you mean"),
        ("[plugins.onx]", "plugins.onx: no plugin named onx is installed; did you mean onnx?"),
        ("[plugins.onnx]\nmodle = 'x'", "Unknown key plugins.onnx.modle; did you mean model?"),
        ("[plugins.server]\nidle_seconds = 'long'", "plugins.server.idle_seconds must be a number"),
        ("[plugins.onnx]\npooling = 'max'", "plugins.onnx.pooling must be one of cls, mean"),
        ("[plugins.redaction]\npatterns = ['(']", "'(' is not a regular expression"),
        ('shared = "yes"', "shared must be true or false, not a string"),
        ("shared = ", "not valid TOML"),
        ('ranker = "export"', "ranker: the plugin export is no ranker backend"),
        ('disable = ["sqlite"]', "sqlite is named by both storage and disable"),
        ('disable = ["projects"]', "no active plugin provides Projects"),
        ('user = "${NOT_SET_ANYWHERE}"', "user needs the environment variable NOT_SET_ANYWHERE"),
    ],
)
def test_a_mistake_is_named_with_its_file(open_bethink, tmp_path, text, expected):
    with pytest.raises(ConfigError) as raised:
        open_bethink(text)

    assert str(raised.value).startswith(f"{tmp_path / 'home' / 'config.toml'}: ")
    assert expected in str(raised.value)


@pytest.mark.parametrize(
    ("storage", "expected"),
    [
        ("sqlite", ("sqlite", "sqlite-vec")),
        ("sqlite-vec", ("sqlite", "sqlite-vec")),
        ("chroma", ("sqlite", "chroma")),
        ("postgres", ("postgres", "pgvector")),
    ],
)
def test_storage_implies_its_vectors(storage, expected):
    config = load_config(Home.find(), f'storage = "{storage}"')

    assert (config.storage, config.vectors) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(tmp_path, encoding):
    file = tmp_path / "windows.toml"
    file.write_bytes('user = "zoë"\r\n'.encode(encoding))
    home = Home.find(file)

    assert load_config(home).user == "zoë"


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.toml: No such file"):
        bethink.open(config=tmp_path / "absent.toml")


def test_without_a_home_the_platform_folders_are_used(monkeypatch, tmp_path):
    monkeypatch.delenv("BETHINK_HOME")
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))

    assert Home.find()[:2] == (tmp_path / "data/bethink", tmp_path / "settings/bethink/config.toml")


class VaultSettings(Settings, frozen=True):
    pin: Secret = ""
    api_key: str = ""
    url: str = ""
    region: str = ""


class Vault:
    @hookimpl
    def bethink_settings(self):
        return VaultSettings


def test_the_config_in_force_holds_no_secret(start, monkeypatch):
    monkeypatch.setenv("REGION", "s3cret-4")
    config = """
        enable = ["vault"]
        [plugins.vault]
        pin = "s3cret-1"
        api_key = "s3cret-2"
        url = "postgres://me:s3cret-3@db/x?password=s3cret-5"
        region = "${REGION}"
    """
    store = start(config, plugins={"vault": Vault()})
    shown = store.call("system.config")

    assert store.host.settings(VaultSettings).region == "s3cret-4"
    assert "s3cret" not in json.dumps(shown)
    assert shown["plugins"]["vault"]["url"] == "postgres://me:***@db/x?password=***"


def test_a_misspelt_hook_names_its_plugin(start):
    class Typo:
        @hookimpl
        def bethink_operation(self):
            return []

    with pytest.raises(PluginError, match=r"typo failed to load.*bethink_operation"):
        start('enable = ["typo"]', plugins={"typo": Typo()})
