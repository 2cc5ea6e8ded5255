"""The `perdure` command's entry point."""

import gc


def main() -> None:
    # Starting makes many objects and no garbage, and a journal's replay little that is in a cycle.
    gc.set_threshold(100_000, 10, 10)
    from perdure.cli import main as command

    command.main()


if __name__ == "__main__":
    main()
