"""Which split a cell or a file's name means."""

import pandas as pd
import pytest

from pairflow.inputs.annotations.split_names import split_of_value, splits_of_files


def test_case_and_spaces_do_not_matter():
    values = [" Train", "VAL", "validation\u00a0", "Dev", "test set", "holdout", ""]
    assert list(map(split_of_value, values)) == ["train", "dev", "dev", "dev", "test", "", ""]


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        ("test.csv train.csv dev.csv", ("test", "train", "dev")),
        ("x_train.jsonl x_val.jsonl.gz", ("train", "dev")),
        ("train/ann.csv test/ann.csv", ("train", "test")),
        ("myTrain1.csv myTrain2.csv TESTSET.csv", ("train", "train", "test")),
        ("test_run_train.csv test_run_test.csv", ("train", "test")),
        ("/home/dev/train.csv /data/test.csv", ("train", "test")),
        ("train_val.csv test.csv", ("train", "test")),
        ("train.csv test.csv extra.csv", ("train", "test", "")),
        ("latest.csv constraints.csv interval.csv", ()),
        ("test/a.csv test/b.csv", ()),
        ("pilot_test.csv main.csv", ()),
        ("train.csv", ()),
    ],
)
def test_files_are_told_by_their_names(names, splits):
    assert splits_of_files(names.split()) == splits


def test_a_frame_has_no_name():
    assert splits_of_files(["train.csv", "test.csv", pd.DataFrame()]) == ()
