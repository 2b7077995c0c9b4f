"""A stream binds its kernels to a layout, and must bind them anew for any other."""

import numpy as np

from superpixel_ros import Segmenter, segment

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (12, 18, 3), np.uint8).repeat(8, 0).repeat(8, 1)
GREY = IMAGE[..., 1]
FRAMES = [
    {"image": IMAGE},
    {"image": IMAGE, "encoding": "rgb8"},
    {"image": IMAGE[::-1, ::-1]},
    {"image": IMAGE[:51, :77]},
    {"image": IMAGE.astype(np.float32)},
    {"image": IMAGE[..., :2], "encoding": "yuyv"},
    {"image": IMAGE, "mask": GREY > 60},
    {"image": IMAGE, "mask": GREY < 200},
    {"image": IMAGE, "depth": GREY.astype(np.uint16) + 500},
    {"image": GREY},
    {"image": GREY.astype(np.uint16) * 9},
    {"image": GREY, "encoding": "bayer_rggb8"},
]
CHANGES = {
    "n_segments": (20, 90),
    "downscale": (1, 4),
    "compactness": (5, 20),
    "merge_threshold": (0, 0.2),
    "line_width": (0, 4),
}


def test_a_frame_gives_the_same_result_whatever_came_before_it():
    options = {name: values[0] for name, values in CHANGES.items()}
    stream = Segmenter(**options)
    for _ in range(200):
        if RANDOM.random() < 0.3:
            name = str(RANDOM.choice(list(CHANGES)))
            options[name] = CHANGES[name][RANDOM.integers(2)]
            stream.configure(**options)
        frame = FRAMES[RANDOM.integers(len(FRAMES))]
        stream.reset()  # which forgets the tone curve, and keeps the buffers
        found, expected = stream(**frame), segment(**frame, **options)
        assert np.array_equal(found.labels, expected.labels)
        assert found.regions.tobytes() == expected.regions.tobytes()
        assert found.edges.tobytes() == expected.edges.tobytes()
