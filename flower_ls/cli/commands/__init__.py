"""The subcommands, one to a module."""

import click

from flower_ls.cli.commands.cost import cost
from flower_ls.cli.commands.demo import demo
from flower_ls.cli.commands.go import go
from flower_ls.cli.commands.serve import serve
from flower_ls.cli.commands.status import status
from flower_ls.cli.commands.stop import stop
from flower_ls.cli.commands.verify import verify

COMMANDS: tuple[click.Command, ...] = (go, status, cost, verify, stop, demo, serve)
