import pytest

from superpixel_ros.kernels.threads import ThreadPool


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("height", [1, 3, 101])
def test_bands_cover_each_row_once_and_start_on_even_rows(threads, height):
    bands = []
    ThreadPool(threads).in_bands(lambda *band: bands.append(band), height, cost_ns=1e6)
    assert sorted(row for band in bands for row in range(*band)) == list(range(height))
    assert not any(top % 2 for top, _ in bands)
