"""Reads the user's additional prices from prices.toml in their config folder."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import Refusal
from flower_ls.domain.prices import Price

_PerMillion = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class _Listed(msgspec.Struct, forbid_unknown_fields=True):
    input: _PerMillion
    output: _PerMillion
    cache_read: _PerMillion | None = None


def read_prices(path: Path) -> dict[str, Price]:
    """Returns prices by lower-case model name. A workspace cannot set them: it could bypass the budget."""
    prices, name = {}, None
    try:
        for name, fields in tomllib.loads(decode(path.read_bytes())).items():
            listed = msgspec.convert(fields, _Listed)
            cache_read = listed.input / 10 if listed.cache_read is None else listed.cache_read
            prices[name.lower()] = Price(listed.input, listed.output, cache_read)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise Refusal(
            "bad_setting",
            f"{path} cannot be read{f' at [{name}]' if name else ''}: {error}. Give each model a table with "
            'its name in quotes, such as ["glm-4.6"], and input and output in dollars per million tokens.',
        ) from None
    return prices
