"""The error for a user's mistake, and the messages that go with it."""

MISTAKE = "pairflow: "  # starts the message of a user's mistake
CHANGED_MEANWHILE = (
    "The study or the code changed after this job was planned. Start the workflow again."
)


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and the way out."""
