"""What `setup` makes of its answers, and of the file that is there."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flower_ls.config.env_file import changed, read_user_file, variables_in, write_user_file
from flower_ls.doctor.proposal import Proposal, checked
from flower_ls.domain.errors import Refusal


def test_other_lines_stay_as_they_are():
    mine = "# ANTHROPIC_API_KEY=old\n\nCERT='a\nANTHROPIC_MODEL=inside'\nnot a setting\n\n"
    before = f'{mine}export ANTHROPIC_API_KEY=old\nANTHROPIC_MODEL: x\nANTHROPIC_API_KEY="twice\nA=1 # last'
    after = changed(before, {"ANTHROPIC_API_KEY": "new", "ANTHROPIC_MODEL": None, "FLOWER_WINDOW": "1000"})
    assert after == f"{mine}export ANTHROPIC_API_KEY=new\nA=1 # last\nFLOWER_WINDOW=1000\n"


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126) | st.sampled_from("'\\#$"), min_size=1))
def test_any_key_reads_back(key):
    assert variables_in(changed("", {"KEY": key, "NEXT": "a b"})) == {"KEY": key, "NEXT": "a b"}


def test_a_link_and_windows_line_ends_are_kept(tmp_path):
    (real := tmp_path / "dotfiles").write_bytes("# 密钥\r\nA=1\r\n".encode("utf-16"))
    (link := tmp_path / ".env").symlink_to(real)
    write_user_file(link, changed(read_user_file(link), {"B": "2"}))
    assert (link.is_symlink(), real.read_bytes().decode()) == (True, "# 密钥\r\nA=1\r\nB=2\r\n")


def test_a_comment_in_any_code_page_is_kept_byte_for_byte(tmp_path):
    (path := tmp_path / ".env").write_bytes(before := "# ключ\n".encode("cp1251"))
    write_user_file(path, changed(read_user_file(path), {"B": "2"}))
    assert path.read_bytes() == before + b"B=2\n"


def test_a_new_key_replaces_whatever_else_would_pay():
    before = "ANTHROPIC_AUTH_TOKEN=old\nCLAUDE_CODE_USE_BEDROCK=1\n"
    proposal = Proposal.of(variables_in(before)).answered(key="sk-ant-new")
    assert variables_in(changed(before, proposal.changes)) == {
        "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
        "ANTHROPIC_API_KEY": "sk-ant-new",
    }


def test_one_endpoints_key_is_not_kept_for_another():
    proposal = Proposal.of({"ANTHROPIC_BASE_URL": "https://a.example", "ANTHROPIC_API_KEY": "mine"})
    assert proposal.answered(base_url="https://a.example/anthropic").key == "mine"
    assert proposal.answered(base_url="https://b.example").key == ""


@pytest.mark.parametrize(
    ("field", "typed", "words"),
    [
        ("key", " \n", "The key is missing"),
        ("key", "sk-ant-oat01-abc", "subscription"),
        ("key", "two halves", "The key contains a space"),
        ("base_url", "sk-pasted-too-early", "looks like a key"),
        ("window", "12", "The window is not a valid count"),
    ],
)
def test_a_bad_answer_is_explained_and_not_repeated(field, typed, words):
    with pytest.raises(Refusal, match=words) as caught:
        checked(field, typed)
    assert typed not in str(caught.value)
