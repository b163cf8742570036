"""The places of keys among known ones. Unlike a join, the index is built once for all batches."""

from collections.abc import Callable

import numpy as np
import polars as pl

from fastcard.data.preparation import event_search as search
from fastcard.data.preparation.event_search import Indices, Times
from fastcard.jit import readonly


class KeyIndex:
    def __init__(self, keys: pl.Series) -> None:
        """The keys are distinct, and none is null."""
        self._keys, self._seed = keys, 0
        while keys.dtype != pl.Int64 and keys.hash(self._seed).n_unique() < len(keys):
            self._seed += 1
        self._find = _finder(self._integers(keys))

    def _integers(self, keys: pl.Series) -> Times:
        whole = keys.fill_null(0) if keys.dtype == pl.Int64 else keys.hash(self._seed).reinterpret(signed=True)
        return readonly(whole.to_numpy(), np.int64)

    def find(self, keys: pl.Series) -> Indices:
        """Each key's place, or -1 if it is unknown. Threads may call this at once."""
        found = np.full(len(keys), -1, np.int32)
        if len(self._keys) and len(keys):
            self._find(self._integers(keys), found)
            if keys.dtype != pl.Int64:  # an unknown key may share a known one's hash
                found[self._keys.gather(found.clip(0).view(np.uint32)).ne_missing(keys).arg_true().to_numpy()] = -1
            elif keys.has_nulls():
                found[keys.is_null().to_numpy()] = -1
        return found


def _finder(keys: Times) -> Callable[[Times, Indices], None]:
    """A function that writes the places of some keys among these."""
    bits = (3 * len(keys) + 1).bit_length()
    lowest, highest = (int(keys.min()), int(keys.max())) if len(keys) else (0, 0)
    if highest - lowest < 2**bits:
        slots = np.full(highest - lowest + 1, -1, np.int32)
        slots[keys - lowest] = np.arange(len(keys))
        return lambda wanted, places: search.find_close(wanted, lowest, highest, slots, places)
    slots = np.full(2**bits, -1, np.int32)
    search.index_keys(keys, 64 - bits, slots)
    return lambda wanted, places: search.find_hashed(wanted, keys, 64 - bits, slots, places)
