"""The `flower-ls` command."""

import sys


def main() -> None:
    command, flags = sys.argv[1:2], set(sys.argv[2:])
    # An editor runs this command at every start, so it skips the command line's slow imports.
    if command == ["serve"] and flags <= {"--stdio", "--no-daemon"}:
        from flower_ls.server.serve import serve

        sys.exit(serve(daemon="--no-daemon" not in flags))

    from flower_ls.cli.main import main as command_line

    command_line()


if __name__ == "__main__":
    main()
