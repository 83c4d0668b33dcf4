"""`./dev eval`: has Harbor run our tasks in bubblewrap, and prints how each agent did."""

import asyncio
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import click

from evaluation.gateway import Gateway, Service
from evaluation.sandbox import CHECKOUT, Sandbox
from evaluation.summary import read_trials, summary
from flower_ls.config import names
from flower_ls.config.source import Source, Value
from flower_ls.config.values import endpoint, require_usable
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.domain.prices import dollars
from flower_ls.domain.record import Json

TASKS = CHECKOUT / "evaluation/tasks"
HARBOR = CHECKOUT / ".tools/harbor/bin/harbor"
WHEELHOUSE = CHECKOUT / ".tools/wheelhouse"
UV = Path(sys.executable).with_name("uv")
AGENTS = {"flower-ls": "evaluation.agents:FlowerLs", "bare": "evaluation.agents:BareAgent"}
TASK_NAMES = sorted(path.parent.name for path in TASKS.glob("*/task.toml"))


@click.command()
@click.option("--cap", type=float, required=True, metavar="DOLLARS", help="The most that the run may cost.")
@click.option("--model", metavar="NAME", envvar=names.MODEL, help="For both agents. Default: the SDK's.")
@click.option("--task", "tasks", type=click.Choice(TASK_NAMES), multiple=True, help="Default: all.")
@click.option("--agent", "agents", type=click.Choice(list(AGENTS)), multiple=True, help="Default: both.")
@click.option("--attempts", type=click.IntRange(1), default=1, help="Trials of each task and agent.")
@click.option("--at-once", type=click.IntRange(1), default=1, help="Trials that run side by side.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder for the results.")
def main(
    cap: float,
    model: str | None,
    tasks: tuple[str, ...],
    agents: tuple[str, ...],
    attempts: int,
    at_once: int,
    out: Path | None,
) -> None:
    """Runs the evaluation tasks against a real model, with ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN."""
    if not 0 < cap < math.inf:
        raise click.UsageError(f"--cap must be a positive number of dollars, not {cap}.")
    tasks, agents = tuple(sorted(set(tasks or TASK_NAMES))), tuple(dict.fromkeys(agents or AGENTS))
    out = (out or CHECKOUT / f"evaluation/results/{datetime.now():%Y-%m-%d-%H%M%S}").resolve()
    count = len(tasks) * len(agents) * attempts
    with tempfile.TemporaryDirectory(prefix="flower-eval-") as temporary:
        scratch = Path(temporary)
        try:
            gateway = Gateway(_service(), cap)
            _check_machine(scratch)
            _create(out)
            options = {"wheel": str(_build_wheel(scratch)), "budget_usd": cap / count}
            # Parsing a model's name needs litellm, which our installation of Harbor leaves out.
            agent = {"model_name": model, "skip_model_parsing": bool(model), "kwargs": options}
            job = {
                "job_name": out.name,
                "jobs_dir": str(out.parent),
                "n_attempts": attempts,
                "n_concurrent_trials": at_once,
                "tasks": [{"path": str(TASKS / name)} for name in tasks],
                "agents": [{"import_path": AGENTS[name], **agent} for name in agents],
                "environment": _environment(),
            }
            click.echo(
                f"Trials: {count}, each with a budget of {dollars(cap / count)}. Results: {out}", err=True
            )
            asyncio.run(_run_harbor(job, gateway, scratch))
        except (InvalidInput, Refusal) as error:
            raise click.UsageError(str(error)) from None
    trials = read_trials(out)
    text = f"{summary(trials)}\n\nSpent at most {dollars(gateway.spent_usd)} of {dollars(cap)}.\n"
    (out / "summary.txt").write_text(text)
    click.echo(text, nl=False)
    if missing := count - sum(trial.outcome != "not scored" for trial in trials):
        raise click.ClickException(
            f"{missing} of {count} trials were not scored. See the errors above, and the logs in {out}."
        )


def _service() -> Service:
    source = Source("environment", "environment", names.ALL)

    def setting(name: str) -> Value:
        return Value(name, os.environ.get(name, "").strip() or names.DEFAULTS.get(name, ""), source)

    key = next((value for value in map(setting, names.KEYS) if value.text), None)
    if key is None:
        raise InvalidInput(f"There is no key. Set {names.API_KEY} or {names.TOKEN}.")
    require_usable(key)
    return Service(endpoint(setting(names.BASE_URL)), key.text, is_bearer=key.name == names.TOKEN)


def _check_machine(scratch: Path) -> None:
    if not HARBOR.exists() or not WHEELHOUSE.exists():
        raise InvalidInput("Harbor or the dependencies' wheels are missing. Run this as ./dev eval.")
    if not shutil.which("bwrap"):
        raise InvalidInput("bwrap is not on the PATH. Install the package bubblewrap; it needs Linux.")
    (sandbox := Sandbox(scratch / "probe")).create()
    probe = subprocess.run(sandbox.command("true"), capture_output=True, text=True)
    if probe.returncode:
        raise InvalidInput(f"bubblewrap does not start: {probe.stderr.strip()}. See docs/sandbox.md.")


def _create(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise InvalidInput(f"{out} is not empty. Name a new folder with --out.")
    except OSError as error:
        raise InvalidInput(f"{out} cannot be created: {error.strerror}. Name another with --out.") from None


def _build_wheel(scratch: Path) -> Path:
    command: list[str | Path] = [UV, "build", "--quiet", "--wheel", "--no-index", "--find-links", WHEELHOUSE]
    subprocess.run([*command, "--python", sys.executable, "--out-dir", scratch, CHECKOUT], check=True)
    return next(scratch.glob("*.whl"))


def _environment() -> Json:
    """A trial installs from the wheelhouse, so it gets the Python that those wheels are for."""
    python = sys.base_prefix
    return {
        "import_path": "evaluation.environment:Bubblewrap",
        "kwargs": {"read_only": {python: python, "/opt/bin/uv": str(UV), "/opt/wheels": str(WHEELHOUSE)}},
        "env": {
            "PATH": f"/opt/bin:{python}/bin:/usr/local/bin:/usr/bin:/bin",
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": "/opt/wheels",
        },
    }


async def _run_harbor(job: Json, gateway: Gateway, scratch: Path) -> None:
    (scratch / "job.json").write_text(json.dumps(job))
    async with gateway.serving():
        environ = {
            **{name: os.environ[name] for name in ("PATH", "LANG", "TERM") if name in os.environ},
            **dict.fromkeys(("HOME", "TMPDIR"), str(scratch)),
            "HARBOR_TELEMETRY": "0",
            "PYTHONPATH": str(CHECKOUT),
            names.BASE_URL: gateway.url,
            names.API_KEY: gateway.key,
        }
        # A script's background job starts with SIGINT ignored, and Harbor would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        harbor = await asyncio.create_subprocess_exec(
            HARBOR,
            "run",
            "--config",
            "job.json",
            "--yes",
            cwd=scratch,
            env=environ,
            stdout=sys.stderr,
            start_new_session=True,
        )
        # Harbor ends its trials and saves their results when it is interrupted.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, harbor.send_signal, signal.SIGINT)
        await harbor.wait()
