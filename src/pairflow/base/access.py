"""Downloads that a server denies, which no retry mends."""


def denial(error: BaseException | None) -> int | None:
    """The status 401 or 403, if an HTTP client's error, or any of its causes, has that."""
    while error is not None:
        status: int | None = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            return status
        error = error.__cause__
    return None


def hub_advice(page: str) -> str:
    """The Hugging Face hub answers so for a name that does not exist, too."""
    return (
        f"If the name is right, it is gated or private: accept its terms at {page}, "
        "and log in with `hf auth login` or set HF_TOKEN."
    )
