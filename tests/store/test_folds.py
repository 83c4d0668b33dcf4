from flower_ls.domain import entries as e
from flower_ls.domain.fold import fold
from flower_ls.store import folds
from flower_ls.store.database import Database


def test_a_fold_of_other_code_or_a_damaged_one_is_passed_over(tmp_path):
    database = Database(tmp_path / "flower.db")
    state = fold(
        [e.Stamped(1, "now", e.TaskCreated(prompt="Greet", workflow="default", options={"rounds": 2}))]
    )
    for damage in ("code = 'other'", "state = x'c1'"):
        folds.keep(database, "task", 1, state)
        assert folds.recall(database, "task") == (1, state)
        with database.transaction() as connection:
            connection.execute(f"UPDATE folds SET {damage}")
        assert folds.recall(database, "task") == (0, None)
