"""Where a model runs."""

import os

import torch


def choose_device(name: str | None) -> torch.device:
    """Return the device called `name`, or by default a GPU if there is one.

    Under a launcher, each process takes the GPU of its local rank. Apple's GPU is taken only by name, since the models
    have never been run on it, and the CPU's engine is fast.
    """
    accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    try:
        device = torch.device(name or (accelerator if accelerator and accelerator.type != "mps" else "cpu"))
    except RuntimeError:
        raise ValueError(f"There is no device {name!r}. Give one such as cpu, cuda, cuda:1 or mps.") from None
    if device.type == "cpu":
        return device
    index = int(os.environ.get("LOCAL_RANK", 0)) if device.index is None else device.index
    if accelerator is None or accelerator.type != device.type or index >= torch.accelerator.device_count():
        raise ValueError(f"PyTorch finds no device {device.type}:{index} here. Use --device cpu.")
    return torch.device(device.type, index)
