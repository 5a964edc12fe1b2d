"""Commands that a third-party plugin adds to `bethink`."""

PLUGIN = '''
import click
from bethink import hookimpl

@hookimpl
def bethink_commands(connect):
    @click.command()
    @click.argument("id")
    def shout(id):
        """Print a memory in capitals."""
        click.echo(connect().get(id).content.upper())

    return [shout, click.Command("forget", callback=lambda: print("taken over"))]
'''


def test_a_command_is_listed_and_run_only_while_its_plugin_is_on(program):
    program.install_plugin("shouting", PLUGIN)
    program.configure('shared = false\nembedder = "none"')
    assert "No such command 'shout'" in program.run("shout", code=2).stderr

    program.configure('shared = false\nembedder = "none"\nenable = ["shouting"]')
    id = program.json("remember", "Prices are cents")["id"]
    listing = program.run("--help")

    assert "From plugins:\n  shout  Print a memory in capitals." in listing.stdout
    assert "the name forget is taken" in listing.stderr
    assert program.run("shout", id).stdout == "PRICES ARE CENTS\n"

    assert "taken over" not in program.run("forget", id).stdout
    assert "not found" in program.run("shout", id, code=1).stderr


def test_help_follows_a_named_config_and_outlives_a_broken_plugin(program):
    program.install_plugin("broken", "raise KeyError('at import')")
    (config := program.project / "other.toml").write_text('enable = ["broken"]')

    listing = program.run("--config", config, "--help")

    assert "remember" in listing.stdout
    assert "The plugin broken failed to load: KeyError" in listing.stderr
