MISTAKE = "pairflow: "


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and the way out."""
