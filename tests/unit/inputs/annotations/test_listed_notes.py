"""Facts of one kind share a note."""

from pairflow.inputs.listed_notes import add_to_note


def test_facts_of_one_kind_share_a_line_and_none_is_lost_or_repeated():
    lines = ["Read the file."]
    for entry in ["12 lack age", "2 lack age", "12 lack age", "3 lack a; b", "3 lack a; b"]:
        add_to_note(lines, "{}. They were left out.", entry)
    add_to_note(lines, "{}. They were kept.", "2 lack age")
    assert lines == [
        "Read the file.",
        "12 lack age; 2 lack age; 3 lack a; b. They were left out.",
        "2 lack age. They were kept.",
    ]
