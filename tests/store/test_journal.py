"""What the journal guarantees of a write."""

import pytest

from flower_ls.domain.entries import Warned
from flower_ls.domain.errors import Refusal
from flower_ls.store.database import FORMAT, Database
from flower_ls.store.journal import Journal


@pytest.fixture
def database(tmp_path):
    opened = Database(tmp_path / "flower.db")
    yield opened
    opened.close()


def test_the_file_carries_its_format(database):
    assert database.query("PRAGMA user_version") == [(FORMAT,)]


def test_a_write_is_all_or_nothing_and_never_overwrites(database):
    journal, warning = Journal(database), Warned(code="c", text="t")
    journal.append("t", 0, "now", [warning])
    journal.append("t", 2, "now", [warning])
    with pytest.raises(Refusal):
        journal.append("t", 1, "now", [warning, warning])
    assert [stamped.seq for stamped in journal.after("t", 0, 10)] == [1, 3]


def test_half_a_surrogate_pair_is_stored_as_a_question_mark(database):
    (stamped,) = Journal(database).append("t", 0, "now", [Warned(code="c", text="a\ud83db😀")])
    assert stamped.entry.text == "a?b😀"
