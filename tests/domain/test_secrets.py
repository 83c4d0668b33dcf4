from hypothesis import given
from hypothesis import strategies as st

from flower_ls.domain.secrets import Secrets

SECRETS = Secrets(["kkey-1234", 'q"uo\\te-é'])


@given(st.lists(st.sampled_from(["kkey-1234", "k", "kkey-", " ", "1234"])).map("".join), st.integers(1, 12))
def test_a_stream_is_masked_wherever_it_is_cut(text, size):
    feed = SECRETS.streaming()
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    assert "".join(map(feed, [*pieces, ""])) == text.replace("kkey-1234", "[secret]")


def test_json_keeps_its_shape():
    assert SECRETS.may_be_in('"q\\"uo"')
    assert SECRETS.mask_all({"kkey-1234": ['a q"uo\\te-é', 1]}) == {"kkey-1234": ["a [secret]", 1]}
