"""How many cores this process may use."""

import os
from functools import cache

import torch


@cache
def keep_to_quota() -> None:
    """Give PyTorch no more threads than a container's quota has cores, unless the user has set their number.

    PyTorch counts the host's cores, and threads beyond the quota only wait for each other.
    """
    from joblib import cpu_count

    if "OMP_NUM_THREADS" not in os.environ and (allowed := cpu_count()) < torch.get_num_threads():
        torch.set_num_threads(allowed)
