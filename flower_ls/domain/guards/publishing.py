"""Detects commands that publish a package, an image or a change."""

from collections.abc import Sequence

from flower_ls.domain.bash.arguments import read

_NODE = "publish, unpublish, deprecate, npm publish, dist-tag add, dist-tag rm"
_IMAGES = "push, image push, manifest push, compose push"
_SUBCOMMANDS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE),
    **dict.fromkeys(("docker", "podman", "buildah", "nerdctl", "docker-compose", "helm", "oras"), _IMAGES),
    **dict.fromkeys(("poetry", "uv", "flit", "hatch", "pdm", "rye", "maturin"), "publish, upload"),
    **dict.fromkeys(("deno", "jsr", "lerna", "changeset", "ovsx", "vsce", "sbt"), "publish, unpublish"),
    **dict.fromkeys(("twine", "cabal", "stack", "conan", "anaconda"), "upload"),
    **dict.fromkeys(("dart", "flutter"), "pub publish"),
    "cargo": "publish, yank",
    "dotnet": "nuget push, nuget delete",
    "gem": "push, yank",
    "gh": "pr create, pr merge, pr close, pr comment, pr review, pr edit, pr ready, release create, "
    "release upload, release edit, release delete, repo create, repo delete, repo edit, repo archive, "
    "repo rename, gist create, issue create, issue comment, issue close, issue edit, issue delete",
    "glab": "mr create, mr merge, release create, repo create, repo delete, issue create",
    "hg": "push",
    "jj": "git push",
    "mix": "hex.publish",
    "nuget": "push, delete",
    "pod": "trunk push",
}
_GOALS = {
    **dict.fromkeys(("mvn", "mvnw"), ("deploy", "release:perform")),
    **dict.fromkeys(("gradle", "gradlew"), ("publish", "publishPlugins")),
}
_VALUED = (
    "-C -R -F -H --repo --prefix --workspace --filter --dir --cwd --directory --registry --tag --access "
    "--config --context --host --manifest-path --project --file"
)


def publishes(program: str, words: Sequence[str]) -> bool:
    if program not in _SUBCOMMANDS and program not in _GOALS:
        return False
    own = {"npm": " -w", "docker": " -f", "docker-compose": " -f"}.get(program, "")
    operands = [word for word in read(words, _VALUED + own).operands if not word.startswith("+")]
    is_dry = {"--dry-run", "--dry-run=true", "--help", "-h"} & {*words}
    if is_dry or (program in ("cargo", "dart", "flutter") and "-n" in words):
        return False
    if program in _GOALS:
        return any(goal in operands for goal in _GOALS[program])
    if program in ("docker", "podman") and "--push" in words and operands[:1] in (["build"], ["buildx"]):
        return True
    if program == "yarn" and operands[:1] == ["workspace"]:
        operands = operands[2:]
    subcommands = (each.split() for each in _SUBCOMMANDS[program].split(", "))
    return any(operands[: len(each)] == each for each in subcommands)
