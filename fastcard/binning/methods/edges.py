"""Where fine edges go. A rank is the place, in the sorted sample, of the last value below a cut."""

import numpy as np

from fastcard.binning.methods.ladder import MOST_EDGES, Floats, Integers, Values

FINE_BINS = 50
# Shares of the sample cut off at each end. 1.1% is there so that a 1% floor is still met on the whole book.
TAILS = np.array([0.002, 0.005, 0.011, 0.015, 0.03])
FINEST_STEP = 0.0025
# A column with at most this many values more than its fine bins gets an edge at every value.
SPARE_VALUES = 20

_BOTH_TAILS = np.concatenate([TAILS, 1 - TAILS])


class Sample:
    """The finite values of a sample. Infinities need no edges: the outer bins reach them."""

    def __init__(self, values: Values) -> None:
        from fastcard.jit import readonly

        start, stop = values.sorted.searchsorted(-np.inf, "right"), values.sorted.searchsorted(np.inf)
        self.values: Floats = readonly(values.sorted[start:stop])
        self.size = len(self.values)
        self.single = bool(values.single)
        self._shares: Floats | None = None
        if values.weights is not None and self.size:
            running = np.concatenate([[0.0], values.weights[start:stop].cumsum()])
            # Tied rows share their weight evenly, so that their order cannot move a rank.
            runs = np.flatnonzero(np.concatenate([[True], self.values[1:] != self.values[:-1], [True]]))
            running = np.interp(np.arange(self.size + 1), runs, running[runs])
            self._shares = running / running[-1] if running[-1] > 0 else None

    def ranks(self, shares: Floats) -> Integers:
        """The first rank at which each share of the weight is reached."""
        reached = shares - 1e-10  # rounding must not move a share that falls exactly on a row
        if self._shares is None:
            return (reached * self.size).astype(np.int64)
        return self._shares.searchsorted(reached) - 1

    def share_before(self, places: Integers) -> Floats:
        return places / self.size if self._shares is None else self._shares[places]

    def cuts(self, ranks: Integers, slacks: Integers | None = None) -> Floats:
        """Distinct, increasing cuts for the ranks."""
        from fastcard.binning.methods.edge_kernels import place_cuts

        cuts = np.empty(len(ranks))
        place_cuts(self.values, ranks, np.zeros_like(ranks) if slacks is None else slacks, self.single, cuts)
        return distinct(cuts)


def distinct(cuts: Floats) -> Floats:
    """The finite cuts, in order and once each. Quicker than `np.unique` on so few."""
    cuts = np.sort(cuts)
    keep = np.isfinite(cuts)
    keep[1:] &= cuts[1:] != cuts[:-1]
    return cuts[keep] + 0.0  # no negative zero


def thinned(cuts: Floats, most: int) -> Floats:
    """At most so many of the cuts, evenly spread and with both ends."""
    return cuts if len(cuts) <= most else cuts[np.linspace(0, len(cuts) - 1, max(most, 0)).round().astype(np.int64)]


def quantile_edges(values: Values, shares: Floats) -> Floats:
    """An edge above the value at which each share is reached; below it, if it is the greatest."""
    sample = Sample(values)
    if not sample.size:
        return np.empty(0)
    ranks = np.minimum(sample.ranks(shares), sample.values.searchsorted(sample.values[-1]) - 1)
    return sample.cuts(ranks[ranks >= 0])


def fine_edges(values: Values, fine_bins: int) -> Floats:
    """Equal-frequency edges, with more in the tails, around point masses and just outside the sample."""
    sample = Sample(values)
    ordered, size = sample.values, sample.size
    if not size:
        return np.zeros(min(len(values.sorted), 1))
    outside = np.array([-1, size - 1])
    changes = ordered[1:] != ordered[:-1]
    if np.count_nonzero(changes) < fine_bins + SPARE_VALUES:
        return sample.cuts(np.concatenate([changes.nonzero()[0], outside]))

    # A value that fills a fine bin alone is fenced on both sides, and the other rows share the fine bins.
    probes = distinct(ordered[sample.ranks(np.arange(0.5, fine_bins) / fine_bins)])
    starts, stops = ordered.searchsorted(probes), ordered.searchsorted(probes, "right")
    shares = sample.share_before(stops) - sample.share_before(starts)
    heavy = shares > 1 / fine_bins + 1e-10
    steps = round(1 / max((1 - shares[heavy].sum()) / fine_bins, FINEST_STEP))
    loose = sample.ranks(np.concatenate([np.arange(1, steps) / steps, _BOTH_TAILS]))
    slacks = np.minimum(np.minimum(loose, size - 1 - loose) // 16, size // (5 * steps))
    exact = np.concatenate([starts[heavy] - 1, stops[heavy] - 1, outside])
    cuts = sample.cuts(np.concatenate([loose, exact]), np.concatenate([slacks, np.zeros_like(exact)]))
    return thinned(cuts, MOST_EDGES)


def edges_around(values: Values, edges: Floats, ends: Integers) -> Floats:
    """The chosen edges, new ones close to each of them, and as many of the others as there is room for."""
    sample = Sample(values)
    places = np.concatenate([[0], sample.values.searchsorted(edges, "right"), [sample.size]])
    each = min(MOST_EDGES * 3 // 4, MOST_EDGES - len(ends)) // len(ends)
    starts, stops = places[np.maximum(ends - 1, 0)], places[np.minimum(ends + 3, len(places) - 1)]
    ranks = np.linspace(starts, stops, each + 2)[1:-1].astype(np.int64).ravel() - 1
    near = distinct(np.concatenate([edges[ends], sample.cuts(ranks) if sample.size else []]))
    return distinct(np.concatenate([near, thinned(np.setdiff1d(edges, near), MOST_EDGES - len(near))]))
