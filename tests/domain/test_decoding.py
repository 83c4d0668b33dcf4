"""A text file reads the same however it was saved."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import InvalidInput

CHINESE = "# 目标\n导出订单\n# 判定清单\n- 有表头\n"
WESTERN = "# Goal\nExport für Müller – café.\n## Checks\n- It costs 5 €\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, encoding) for text in (CHINESE, WESTERN, "KEY=value\n") for encoding in UNICODE),
        (CHINESE, "gbk"),
        (CHINESE, "gb18030"),
        ("# 규칙\n모든 테스트는 pytest로 실행합니다.\n", "euc_kr"),
        ("# Правила\nНе меняйте файлы.\n", "cp1251"),
        ("KEY=+ZeVnLIqe-\nrm ~{abcd~}\n", "ascii"),
        ("# 测试\n", "gbk"),
        ('rounds = 2\ninstructions = "无法达成"\n', "gbk"),
        ("# 目標\n匯出訂單\n# 判定清單\n- 有表頭\n", "big5"),
        ('instructions = "功能設定 許可"\n', "big5"),  # where a character's second byte is a backslash
        ("# 目標\n注文を表に出力する\n", "shift_jis"),
        ('instructions = "ソース 表示 能力"\n', "shift_jis"),
        (WESTERN, "cp1252"),
        ("# clé d’accès\nKEY=value\n", "cp1252"),
    ],
)
def test_encodings_and_line_ends(text, encoding, line_end):
    assert decode(text.replace("\n", line_end).encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ["", "Plain\n", "# Goal\nA page break.\n\x0c\n## Checks\n" + "- It is short\n" * 9, "é\n"]
)
def test_utf_8_gets_no_warning(text):
    assert decode(text.encode(), pytest.fail) == text


@pytest.mark.parametrize("word", ["FAILED", "失败"])
def test_a_log_with_colours_is_text(word):
    log = f"\x1b[31m{word}\x1b(B\x1b[m test_a\n" * 20
    assert decode(log.encode(), pytest.fail) == log


def test_an_empty_file_is_text():
    assert decode(b"") == ""


def test_only_line_ends_change():
    assert decode("a\u2028b\x0cc\x85\n".encode()) == "a\u2028b\x0cc\x85\n"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), bytes(64)])
def test_other_files_are_refused(data):
    with pytest.raises(InvalidInput, match="Save it as UTF-8"):
        decode(data)


@given(st.binary())
def test_any_bytes_are_decoded_or_refused(data):
    try:
        text = decode(data)
    except InvalidInput:
        return
    assert not {"\0", "\r"} & set(text)
