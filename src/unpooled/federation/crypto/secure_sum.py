"""The secure sum: every site learns the totals, and nobody learns a site's part.

Every two sites other than the first draw the same masks; one adds them and the other subtracts.
The first site adds the masked parts to its own and returns the totals. It needs no masks itself,
since its part goes nowhere and only it can decrypt the others'.

Integers are summed in their own width. Floats are summed in fixed point, in window 0 at first.
With them each site sends a masked ladder: a random word for each window up to its own largest
value, and zeros above. The summed ladder shows the highest window in use, but not whose it is.
If that is another window, the array is summed once more in it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Array
from unpooled.errors import InputError, ProtocolError
from unpooled.federation.crypto import fixed_point
from unpooled.federation.crypto.fixed_point import WINDOWS
from unpooled.federation.crypto.keystream import Keystream, fresh_seed
from unpooled.federation.ledger import Form
from unpooled.federation.link import Link

# Small enough for the processor's cache. Masks are drawn by chunk, so all sites must use this size.
_CHUNK = 1 << 15


@dataclass(frozen=True)
class _Part:
    """One site's encoded array."""

    shape: tuple[int, ...]
    words: Array
    ladder: Array


def check_range(name: str, values: Array, sites: int) -> float:
    """Return an array's largest magnitude, refusing what a sum over `sites` could not hold."""
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    limit = fixed_point.LARGEST if values.dtype.kind == "f" else np.iinfo(values.dtype).max // sites
    if not largest < limit:
        raise InputError(
            f"'{name}' holds a value that is undefined, infinite or too large to be summed. "
            "Look for extreme values in the data."
        )
    return largest


def secure_sum(link: Link, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Sum float64 or integer arrays over all sites, in one exchange or at most two."""
    totals, windows = _exchange(link, arrays, dict.fromkeys(arrays, 0))
    if windows:
        link.exchange += 1
        repeated, windows = _exchange(link, {name: arrays[name] for name in windows}, windows)
        if windows:
            raise ProtocolError("The sites could not agree on the scale of a sum.")
        totals |= repeated
    return totals


def secure_tally(link: Link, counts: Mapping[str, Array], at: str) -> tuple[Array, ...] | None:
    """Sum integer arrays with `at` in the first site's place. It keeps the totals to itself."""
    parts = _collect(link, counts, dict.fromkeys(counts, 0), at, learned_by=[at])
    if link.name != at:
        return None
    return tuple(_decode(part, counts[name].dtype, 0) for name, part in parts.items())


def _collect(
    link: Link,
    arrays: Mapping[str, Array],
    windows: Mapping[str, int],
    adder: str,
    learned_by: Sequence[str],
) -> dict[str, _Part]:
    """Send this site's masked parts to the adder, which gets the encoded totals."""
    others = [site for site in link.roster.sites if site != adder]
    peers = [] if link.name == adder else [site for site in others if site != link.name]
    parts = {name: _encode(link, name, arrays[name], windows[name], peers) for name in arrays}
    if link.name != adder:
        # Two sites, as the vertical layout allows, have nobody to share a mask with.
        link.send([adder], parts, Form.MASKED if peers else Form.CLEAR, learned_by)
        return {}
    for site in others:
        for name, received in zip(parts, link.receive(site, *parts), strict=True):
            _accumulate(parts[name], _Part(**received), f"'{name}' at {adder} and at {site}")
    return parts


def _exchange(
    link: Link, arrays: Mapping[str, Array], windows: Mapping[str, int]
) -> tuple[dict[str, Array], dict[str, int]]:
    """The totals whose window was right, and the right windows of the rest."""
    first, *others = sites = link.roster.sites
    parts = _collect(link, arrays, windows, first, learned_by=sites)
    if link.name == first:
        needed = {name: _highest_window(part, windows[name]) for name, part in parts.items()}
        repeat = {name: window for name, window in needed.items() if window != windows[name]}
        totals = {
            name: _decode(part, arrays[name].dtype, windows[name])
            for name, part in parts.items()
            if name not in repeat
        }
        link.send(others, totals | ({"magnitude": repeat} if repeat else {}), Form.TOTAL)
        return totals, repeat
    totals_and_windows = link.receive_any(first)
    repeat = totals_and_windows.pop("magnitude", {})
    expected = {name: values.shape for name, values in arrays.items() if name not in repeat}
    if {name: np.shape(total) for name, total in totals_and_windows.items()} != expected:
        raise ProtocolError(f"{first} returned other totals than those that were due.")
    return totals_and_windows, repeat


def _encode(link: Link, name: str, values: Array, window: int, peers: Sequence[str]) -> _Part:
    """This site's part of one sum, under the masks that it shares with `peers`."""
    largest = check_range(name, values, len(link.roster.sites))
    flat = values.reshape(-1)
    if values.dtype.kind != "f":
        words = flat.astype(f"u{values.itemsize}").reshape(1, -1)
        for chunk in _chunks(flat.size):
            _mask(link, words[:, chunk], peers)
        return _Part(values.shape, words, np.empty((1, 0), np.uint64))

    noise = Keystream(fresh_seed())
    own_window = fixed_point.window_of(largest) if largest else WINDOWS[0] - 1
    ladder = noise.words((1, len(WINDOWS))) * (np.array(WINDOWS) <= own_window)
    _mask(link, ladder, peers)
    words = np.empty((2, flat.size), np.uint64)
    for chunk in _chunks(flat.size):
        # Noise in place of values that do not fit makes this attempt's total say nothing.
        fits = own_window <= window
        piece = (
            fixed_point.encode(flat[chunk], window) if fits else noise.words((2, len(flat[chunk])))
        )
        _mask(link, piece, peers)
        words[:, chunk] = piece
    return _Part(values.shape, words, ladder)


def _mask(link: Link, words: Array, peers: Sequence[str]) -> None:
    for peer in peers:
        apply = fixed_point.add if link.name < peer else fixed_point.subtract
        apply(words, link.channel.masks[peer].words(words.shape, words.dtype))


def _accumulate(total: _Part, part: _Part, what: str) -> None:
    def layout(of: _Part) -> tuple[object, ...]:
        return tuple(of.shape), of.words.shape, of.words.dtype, of.ladder.shape

    if layout(part) != layout(total):
        raise ProtocolError(f"{what} differ in shape or type, so they cannot be summed.")
    fixed_point.add(total.ladder, part.ladder)
    for chunk in _chunks(total.words.shape[1]):
        fixed_point.add(total.words[:, chunk], part.words[:, chunk])


def _highest_window(total: _Part, default: int) -> int:
    rungs = np.flatnonzero(total.ladder)
    return WINDOWS[rungs[-1]] if rungs.size else default


def _decode(total: _Part, dtype: np.dtype[np.generic], window: int) -> Array:
    if dtype.kind != "f":
        return total.words.view(dtype).reshape(total.shape)
    values = np.empty(total.words.shape[1])
    for chunk in _chunks(len(values)):
        values[chunk] = fixed_point.decode(total.words[:, chunk], window)
    return values.reshape(total.shape)


def _chunks(length: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, length, _CHUNK))
