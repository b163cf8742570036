import numpy as np
import polars as pl
import pytest

from fastcard.binning.grids import NumberGrid
from fastcard.data.values.floats import LONG_COLUMN


@pytest.mark.parametrize("dtype", [pl.Int16, pl.Int32, pl.Int64, pl.Float32, pl.Float64])
@pytest.mark.parametrize("null_share", [0, 0.3])
def test_a_long_sliced_column_in_chunks_is_coded_as_a_search_codes_it(dtype, null_share):
    random = np.random.default_rng(0)
    values = random.integers(-500, 500, 2 * LONG_COLUMN)
    absent = random.random(len(values)) < null_share
    whole = pl.Series(values).cast(dtype).scatter(np.flatnonzero(absent), None)
    column = pl.concat([whole[3:1001], whole[1001:].clone()], rechunk=False)
    assert column.n_chunks() == 2
    edges = np.array([-300, -0.5, 0, 17, 499])
    codes = np.empty(len(column), np.uint8)

    NumberGrid(edges, np.array([-1.0])).encode(column, codes)

    expected = np.select([absent, values == -1], [7, 6], edges.searchsorted(values))
    np.testing.assert_array_equal(codes, expected[3:])
