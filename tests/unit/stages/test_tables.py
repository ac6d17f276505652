import pandas as pd

from pairflow.data.tables import load_table, save_table


def test_tables_come_back_whole_and_share_only_equal_categories(tmp_path):
    def table(categories, ordered=False):
        kind = pd.CategoricalDtype(categories, ordered)
        texts = pd.Series(["007", None, "NA"], dtype=kind)
        return pd.DataFrame({"text": texts, "name": ["", "é", "7"], "weight": [0.1, None, 3]})

    names = ["007", "NA", "unused"]
    tables = [table(names), table(names), table(names[::-1]), table(names, ordered=True)]
    for number, given in enumerate(tables):
        save_table(tmp_path / f"{number}.parquet", given)
    for number, given in enumerate(tables):
        pd.testing.assert_frame_equal(load_table(tmp_path / f"{number}.parquet"), given)
    assert len(list(tmp_path.glob("categories/*"))) == 3
