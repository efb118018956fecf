"""The named values of an address or a form, in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode


@dataclass(frozen=True)
class Values:
    """A name may have several values. Every change gives a new object."""

    pairs: tuple[tuple[str, str], ...] = ()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self.pairs)

    def __contains__(self, name: str) -> bool:
        return any(name == key for key, _ in self)

    def all(self, name: str) -> list[str]:
        """A name's values, without those that were left blank."""
        return [value for key, value in self if key == name and value.strip()]

    def get(self, name: str) -> str:
        """A name's last value, or ""."""
        return next(reversed(self.all(name)), "")

    def only(self, *names: str) -> "Values":
        return Values(tuple(pair for pair in self if pair[0] in names))

    def without(self, *names: str) -> "Values":
        """Without these names. One that ends in a dot stands for all that begin with it."""
        prefixes = tuple(name for name in names if name.endswith("."))
        return Values(
            tuple((k, value) for k, value in self if k not in names and not k.startswith(prefixes))
        )

    def setting(self, name: str, *values: object) -> "Values":
        return Values((*self.without(name), *((name, str(value)) for value in values)))

    def adding(self, name: str, *values: object) -> "Values":
        return self.setting(name, *self.all(name), *values)

    def dropping(self, name: str, place: int) -> "Values":
        return self.setting(name, *(v for at, v in enumerate(self.all(name)) if at != place))

    def query(self) -> str:
        return f"?{urlencode(self.pairs)}" if self.pairs else ""
