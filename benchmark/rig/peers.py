"""Installs the peers, pinned, into .tools/peers, and says how each is started."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from benchmark import TOOLS
from benchmark.rig.api import MODEL, Broken
from benchmark.rig.stage import Stage

FOLDER = TOOLS / "peers"
ACP, OPENCODE = "claude-agent-acp", "opencode"
PACKAGES = {ACP: ("@agentclientprotocol/claude-agent-acp", "0.101.0"), OPENCODE: ("opencode-ai", "1.19.5")}


def node() -> Path | None:
    """code-server's comes first, since it is new enough."""
    found = shutil.which("node", path=f"{TOOLS}/code-server/bin:{os.environ.get('PATH', '')}")
    return Path(found) if found else None


def version_of(package: str) -> str | None:
    manifest = FOLDER / "node_modules" / package / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None


def is_installed(peer: str) -> bool:
    package, version = PACKAGES[peer]
    return version_of(package) == version and (FOLDER / "node_modules/.bin" / peer).exists()


def install(peer: str) -> None:
    """npm says why, if it fails. The peer's column then says that it did not run."""
    if is_installed(peer) or not (found := node()):
        return
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = f"{found.parent}:{os.environ.get('PATH', '')}"
    if npm := shutil.which("npm", path=path):
        flags = ["--prefix", str(FOLDER), "--save-exact", "--no-package-lock", "--no-audit", "--no-fund"]
        command = [npm, "install", *flags, "@".join(PACKAGES[peer])]
        subprocess.run(command, env={**os.environ, "PATH": path}, stdout=2, check=False)


def launch(peer: str, stage: Stage) -> tuple[list[str], dict[str, str]]:
    """Its command, and the variables that point it at the scripted model and at nothing else."""
    if not (found := node()) or not is_installed(peer):
        raise Broken(f"{'@'.join(PACKAGES[peer])} is not installed; that needs Node.js 22 and npm.")
    program = str(FOLDER / "node_modules/.bin" / peer)
    environ = {"PATH": f"{found.parent}:{stage.environ['PATH']}"}
    if peer == ACP:
        return [str(found), program], environ
    config = {
        "model": f"anthropic/{MODEL}",
        "provider": {"anthropic": {"options": {"baseURL": f"{stage.api.url}/v1"}}},
    }
    # It must not be charged for waiting on a network that is not there.
    offline = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    environ |= {f"OPENCODE_DISABLE_{name}": "1" for name in offline} | {"npm_config_offline": "true"}
    return [program, "acp"], {**environ, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}
