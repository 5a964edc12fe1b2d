"""`bethink completion`."""

import click


@click.command(epilog='Example: eval "$(bethink completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands and options in SHELL."""
    from click.shell_completion import shell_complete

    command = context.find_root().command
    shell_complete(command, {}, "bethink", "_BETHINK_COMPLETE", f"{shell}_source")
