"""flower-ls serve: runs the language server for an editor."""

import click


@click.command(short_help="Run the language server, for an editor.")
@click.option("--stdio", is_flag=True, expose_value=False, help="Accepted for the editors that pass it.")
@click.option(
    "--no-daemon", is_flag=True, help="Host the task in this process; it stops with the connection."
)
def serve(no_daemon: bool) -> int:
    """Speak the Language Server Protocol on standard input and output."""
    from flower_ls.server.serve import serve as run_server

    return run_server(daemon=not no_daemon)
