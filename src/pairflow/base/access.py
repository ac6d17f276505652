"""Recognise downloads that a server denies, where a retry would not help."""


def denial(error: BaseException | None) -> int | None:
    """The HTTP status 401 or 403, if `error` or any of its causes has one; otherwise None."""
    while error is not None:
        status: int | None = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            return status
        error = error.__cause__
    return None


def hub_advice(page: str) -> str:
    """Advice for a denial by the Hugging Face hub, which also denies names that do not exist."""
    return (
        f"If the name is right, it is gated or private: accept its terms at {page}, "
        "and log in with `hf auth login` or set HF_TOKEN."
    )
