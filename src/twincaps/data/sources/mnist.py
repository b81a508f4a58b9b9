"""MNIST (LeCun, Cortes and Burges), from its IDX files, gzipped or not."""

import gzip
import math
import struct
import zlib
from functools import partial

import numpy as np

from twincaps.data.image_set import Sample
from twincaps.data.source import DataSource
from twincaps.data.sources.downloads import Download, data_folder
from twincaps.images.preparation import Pixels

HOME = "https://ossci-datasets.s3.amazonaws.com/mnist"
MD5 = {
    "train-images-idx3-ubyte": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte": "ec29112dd5afa0611ce80d1b7f02629c",
}
ROWS = {"train": range(55_000), "validation": range(55_000, 60_000), "test": range(10_000)}


class Mnist(DataSource):
    """Ten classes are too few to hold any out, so MNIST is split by image."""

    def samples(self, split: str) -> list[Sample]:
        part, count = ("t10k", 10_000) if split == "test" else ("train", 60_000)
        images = _read(f"{part}-images-idx3-ubyte", (count, 28, 28))
        labels = _read(f"{part}-labels-idx1-ubyte", (count,))
        stamp = str(zlib.crc32(images.tobytes()))
        return [
            Sample(f"{part}/{row}", str(labels[row]), partial(images.take, row, 0), stamp)
            for row in ROWS[split]
        ]


def parse_idx(content: bytes) -> Pixels:
    """An IDX file of unsigned bytes."""
    if len(content) < 4 or content[:3] != b"\0\0\x08" or not 1 <= content[3] <= 3:
        raise ValueError("it does not start like an IDX file")
    start = 4 + 4 * content[3]
    if len(content) < start:
        raise ValueError("its header is cut off")
    shape = struct.unpack(f">{content[3]}I", content[4:start])
    if math.prod(shape) != len(content) - start:
        raise ValueError(f"it has {len(content) - start:,} bytes for a shape of {shape}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _read(name: str, shape: tuple[int, ...]) -> Pixels:
    download, folder = Download(f"{HOME}/{name}.gz", MD5[name]), data_folder() / "mnist"
    path = folder / name if (folder / name).is_file() else download.fetch(folder)
    try:
        content = path.read_bytes()
        array = parse_idx(gzip.decompress(content) if path.suffix == ".gz" else content)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise download.damaged(path, error) from error
    if array.shape != shape:
        raise download.damaged(path, f"its shape is {array.shape}, not {shape}")
    return array
