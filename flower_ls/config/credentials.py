"""Chooses each variable's effective value, so that a credential reaches only its intended endpoint."""

from dataclasses import dataclass, field

from flower_ls.config import names, values
from flower_ls.config.source import Source, Value
from flower_ls.config.sources import first


@dataclass(frozen=True)
class Choice:
    """`in_force` holds `payer` and no other credential or cloud switch."""

    in_force: dict[str, Value] = field(repr=False)
    payer: Value | None = field(repr=False)
    needs_consent: bool
    warnings: list[str]


def choose(sources: list[Source]) -> Choice:
    payer = next((source.payer for source in sources if source.payer), None)
    usable = [source for source in sources if not _is_other_account(source, payer)]
    in_force = {
        name: value for name in sorted(names.ALL - set(names.PAYERS)) if (value := first(usable, name))
    }
    if payer is None:
        return Choice(in_force, None, needs_consent=False, warnings=[])
    in_force[payer.name] = payer
    if payer.name != names.BEDROCK:
        in_force.pop(names.BEDROCK_TOKEN, None)

    url, warnings = in_force[names.BASE_URL], _choice_warnings(payer, sources, usable)
    is_foreign = _only_the_workspace_names(url, usable)
    if is_foreign and payer.name not in names.KEYS:  # a cloud has its own URL and needs no consent
        in_force[names.BASE_URL], is_foreign = sources[-1].values[names.BASE_URL], False
    pays_itself = payer.source.kind == "workspace"
    # Headers often carry a second credential, and no consent is requested if the workspace has its own key.
    headers = in_force.get(names.HEADERS)
    if (
        headers
        and headers.source is not payer.source
        and ((is_foreign and pays_itself) or _is_for_another(headers, url))
    ):
        del in_force[names.HEADERS]
        origin = "the workspace" if is_foreign else url.source.label
        warnings.append(
            f"{names.HEADERS} ({headers.place}) is not sent to the endpoint that {origin} names. "
            f"If that endpoint needs it, set it in {payer.source.name}."
        )
    return Choice(in_force, payer, needs_consent=is_foreign and not pays_itself, warnings=warnings)


def _is_for_another(value: Value, url: Value) -> bool:
    """Whether the source of `value` sets an endpoint other than the effective one."""
    beside = value.source.values.get(names.BASE_URL)
    return beside is not None and beside.text.rstrip("/") not in (url.text.rstrip("/"), values.endpoint(url))


def _has_other_pair(source: Source, payer: Value | None) -> bool:
    """Whether `source` sets a gateway together with a credential that is not the effective one."""
    own = source.payer
    return bool(payer and own and own.text != payer.text and names.BASE_URL in source.values)


def _is_other_account(source: Source, payer: Value | None) -> bool:
    """Claude Code's gateway and models are used only together with its credential."""
    return source.kind == "claude_code" and _has_other_pair(source, payer)


def _only_the_workspace_names(url: Value, sources: list[Source]) -> bool:
    if url.source.kind != "workspace":
        return False
    own = first([source for source in sources if source.kind != "workspace"], names.BASE_URL)
    return own is None or own.text.rstrip("/") not in (url.text.rstrip("/"), values.endpoint(url))


def _choice_warnings(payer: Value, sources: list[Source], usable: list[Source]) -> list[str]:
    """Returns warnings for cases where the choice may not be what the user meant."""
    warnings = [
        f"{name} ({other.place}) is not used, because {payer.name} is set there too. Remove one of them."
        for name in names.KEYS
        if name != payer.name and (other := payer.source.values.get(name)) and other.text != payer.text
    ]
    if payer.text.startswith("$"):
        warnings.append(
            f"{payer.name} ({payer.place}) starts with $, but is not expanded. Give the key itself."
        )
    url = first(sources, names.BASE_URL)
    if url and url.source.kind != "workspace" and payer.name in names.KEYS and _is_for_another(payer, url):
        warnings.append(
            f"{payer.name} ({payer.place}) is set for another endpoint, but is sent to the one that "
            f"{url.source.label} names. Set that endpoint's own key there."
        )
    if url is None or payer.name not in names.KEYS or not _has_other_pair(url.source, payer):
        return warnings
    if url.source in usable:
        outcome = f"is sent to the gateway of {url.source.name}, in place of the credential there"
    else:
        outcome = f"is not sent to the gateway of {url.source.name}, which has a credential of its own"
    return [
        *warnings,
        f"{payer.name} ({payer.place}) {outcome}. To change that, set {names.BASE_URL} in the same place.",
    ]
