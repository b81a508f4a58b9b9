"""A safetensors file with a description in JSON, and a checksum over both."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from twincaps.errors import TwincapsError
from twincaps.formats.header import check_format, read_header


def stored_weights(model: nn.Module, half: bool) -> dict[str, Tensor]:
    return {
        name: (value.half() if half and value.is_floating_point() else value)
        .cpu()
        .clone(memory_format=torch.contiguous_format)
        for name, value in model.state_dict().items()
    }


def with_checksum(tensors: dict[str, Tensor], key: str, description: dict[str, Any]) -> bytes:
    text = json.dumps(description)
    content = save(tensors, {key: text, "checksum": _checksum(text, tensors)})
    # The library writes the two entries in a random order, and equal files should be equal bytes.
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8:end]), separators=(",", ":"), sort_keys=True).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header + content[end:]


def read_checked(path: Path, key: str, newest: int) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Files of earlier releases have no checksum. Nothing stays mapped, so the file may then go."""
    header, content = read_header(path), path.read_bytes()
    if len(content) < header.size:
        raise TwincapsError(
            f"{path} is damaged: it is cut off after {len(content):,} bytes. A copy or a download "
            "did not finish. Copy it again."
        )
    tensors, metadata = load(content), header.metadata
    description = json.loads(text := metadata.get(key, "{}"))
    check_format(path, description.get("format"), newest)
    if "checksum" in metadata and metadata["checksum"] != _checksum(text, tensors):
        raise ValueError("its checksum fails")
    return description, tensors


def _checksum(text: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():  # an empty one cannot be viewed as bytes
            digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
