"""Errors that the user can mend. The command line prints them without a traceback."""


class UserError(Exception):
    """Bad input or a stale output. The message names the place, the cause and the cure."""


class Problems:
    """Collects faults, so that one run lists all of them."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, place: object, message: object) -> None:
        self.messages.append(f"{place}: {message}")

    def raise_if_any(self) -> None:
        messages = list(dict.fromkeys(self.messages))
        if len(messages) > 1:
            messages.append(f"{len(messages)} problems in all.")
        if messages:
            raise UserError("\n".join(messages))
