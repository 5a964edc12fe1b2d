"""Tells options from free text, for the commands that take both."""

import re
from difflib import get_close_matches

import click

# Editors and chat programs turn two hyphens into a dash.
_DASHES = "-\N{EN DASH}\N{EM DASH}"
_LIKE_AN_OPTION = re.compile(rf"[{_DASHES}]+[A-Za-z][^\s=]*(?==|\Z)")


class TextCommand(click.Command):
    """A word like an option must be one. "- milk", "-42" and "--force is banned" are text."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        if context.resilient_parsing:  # the shell is completing a word
            return super().parse_args(context, args)

        takes_value = {
            name: not option.is_flag
            for option in self.get_params(context)
            if isinstance(option, click.Option)
            for name in option.opts + option.secondary_opts
        }
        options: list[str] = []
        texts: list[str] = []
        words = iter(args)

        for word in words:
            if word == "--":
                texts += words
            elif not (option := _LIKE_AN_OPTION.match(word)):
                texts.append(word)
            elif option[0] not in takes_value:
                raise _no_such_option(option[0], list(takes_value), context)
            elif not takes_value.get(word):
                options.append(word)
            elif (value := next(words, None)) is None:
                raise click.BadOptionUsage(word, f"Option '{word}' requires an argument.", context)
            else:
                options += [word, value]

        return super().parse_args(context, [*options, "--", *texts])


class TextGroup(click.Group):
    command_class = TextCommand


def _no_such_option(name: str, known: list[str], context: click.Context) -> click.UsageError:
    by_word = {option.lstrip("-"): option for option in known}
    close = get_close_matches(name.lstrip(_DASHES).lower(), by_word, n=1)
    hint = f" Did you mean '{by_word[close[0]]}'?" if close else ""
    return click.UsageError(
        f"No such option '{name}'.{hint} If it is text, put -- before it.", context
    )
