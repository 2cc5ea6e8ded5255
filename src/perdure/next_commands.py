"""Spells the `perdure` commands that messages tell a person to type next."""

import shlex


def command(action: str, *arguments: str, options: tuple[str, ...] = ()) -> str:
    if any(argument.startswith("-") for argument in arguments):
        return shlex.join(["perdure", action, *options, "--", *arguments])
    return shlex.join(["perdure", action, *arguments, *options])
