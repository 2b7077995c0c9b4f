"""Features against plain NumPy. Stored models name their columns, so these meanings are fixed."""

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.demo.scenes import SCENES

COLOUR, DEEP = SCENES["soccer"](160, 120).draw(0), SCENES["thermal"](160, 120).draw(0)
DEPTH = np.where(COLOUR[..., 0] > 40, 500 + 9 * COLOUR[..., 1].astype(np.uint16), 0)


def borders(result):
    return result.to_scipy().toarray().astype(float)


def looks_of(regions):
    column = {name: np.nan_to_num(regions[name].astype(float)) for name in regions.dtype.names}
    if "mean" in column:
        looks = {"log_grey": np.log1p(column["mean"])}
        looks["log_range"] = np.log1p(column["max"] - column["min"])
    else:
        red, green, blue = (column[f"mean_{channel}"] + 1 for channel in "rgb")
        total = red + green + blue
        looks = {"log_brightness": np.log(total / 3)}
        looks |= {"red_share": red / total, "green_share": green / total}
    return looks | ({"log_depth": np.log1p(column["depth"])} if "depth" in column else {})


def plain_features(result):
    regions, lengths, (height, width) = result.regions, borders(result), result.labels.shape
    u, v, area = (regions[name].astype(float) for name in ("u", "v", "area"))
    across, down = (regions[f"{axis}_max"] - regions[f"{axis}_min"] + 1.0 for axis in "uv")
    upwards = (v[:, None] - v) / np.sqrt((u[:, None] - u) ** 2 + (v[:, None] - v) ** 2 + 1)
    sides = {"around": 1, "above": upwards.clip(0), "below": (-upwards).clip(0)}

    def over(values, side, times):
        weights = lengths * sides[side] + 1e-9 * np.eye(len(u))
        mean = np.linalg.matrix_power(weights / weights.sum(axis=1, keepdims=True), times)
        return values - mean @ values

    table = {"across": u / width, "down": v / height, "log_area": np.log(area / height / width)}
    table["log_thickness"] = np.log(area / lengths.sum(axis=1) / np.sqrt(height * width))
    table |= {"log_aspect": np.log(across / down), "fill": area / across / down}
    for name in "log_area", "log_thickness":
        table[f"{name}_over_around_1"] = over(table[name], "around", 1)
    for name, look in looks_of(regions).items():
        table |= {name: look, f"{name}_over_frame": look - np.average(look, weights=area)}
        for side, each in ("around", (1, 2, 8)), ("above", (1, 4)), ("below", (1, 4)):
            table |= {f"{name}_over_{side}_{times}": over(look, side, times) for times in each}
    return table | ({"depth_share": regions["depth_share"]} if "log_depth" in table else {})


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize(("image", "depth"), [(COLOUR, None), (DEEP, None), (COLOUR, DEPTH)])
def test_each_column_means_what_its_name_says(image, depth, merged):
    result = segment(image, depth=depth, n_segments=150)
    result = result.coarsen(40) if merged else result
    features, expected = result.features(), plain_features(result)
    assert features.dtype == np.float32 and sorted(result.feature_names) == sorted(expected)
    for name, column in zip(result.feature_names, features.T, strict=True):
        np.testing.assert_allclose(column, expected[name], atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("image", "keywords"),
    [
        (COLOUR, {"n_segments": 1}),
        (COLOUR, {"mask": np.indices((120, 160)).sum(axis=0) % 7 > 1}),
        (COLOUR, {"mask": np.zeros((120, 160))}),
        (COLOUR, {"depth": 0 * DEPTH}),
        (COLOUR[:80], {"preset": "panorama"}),
        (COLOUR[:80], {"preset": "dual_fisheye"}),
        (DEEP - np.float32(1e5), {}),
        (0 * DEEP, {}),
    ],
)
def test_every_feature_is_finite(image, keywords):
    result = segment(image, **keywords)
    features = result.features()
    assert features.shape == (result.count, len(result.feature_names))
    assert np.isfinite(features).all()


def test_a_user_pools_over_neighbours_and_nan_is_left_out():
    result, random = segment(COLOUR, n_segments=80), np.random.default_rng(0)
    values, lengths = random.normal(size=(result.count, 5)), borders(result)
    values[random.random(values.shape) < 0.6] = np.nan
    pooled = {name: result.pool_neighbours(values, name) for name in ("mean", "std", "min", "max")}
    assert np.isnan(pooled["mean"]).any()
    for label, channel in np.ndindex(values.shape):
        counts = (lengths[label] > 0) & ~np.isnan(values[:, channel])
        seen = values[counts, channel].repeat(lengths[label, counts].astype(int))
        for name, table in pooled.items():
            expected = getattr(np, name)(seen) if seen.size else np.nan
            assert table[label, channel] == pytest.approx(expected, abs=1e-7, nan_ok=True)
    with pytest.raises(ValueError, match="one of mean, std, min, max"):
        result.pool_neighbours(values, "median")
