"""An error as one line for a user."""

LONGEST_LINE = 400  # characters; a message's own strings can be of any length


def cause_line(cause: object) -> str:
    """Return one short line. A ValueError is worded for users; other errors need their name."""
    is_foreign = isinstance(cause, Exception) and type(cause) is not ValueError
    return one_line(f"{type(cause).__name__}: {cause}" if is_foreign else cause)[:LONGEST_LINE]


def one_line(text: object) -> str:
    return " ".join(str(text).split())
