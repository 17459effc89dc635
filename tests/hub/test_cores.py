"""The number of threads in a container, on a host with many cores."""

import pytest

from semgen_hf.hub.bundled import resolve_model
from semgen_hf.hub.cores import keep_to_quota


@pytest.mark.parametrize(("quota", "variable", "expected"), [(2, None, [2]), (128, None, []), (2, "64", [])])
def test_threads_keep_to_the_quota_unless_the_user_has_chosen(monkeypatch, quota, variable, expected):
    chosen = []
    monkeypatch.setattr("joblib.cpu_count", lambda: quota)
    monkeypatch.setattr("torch.get_num_threads", lambda: 64)
    monkeypatch.setattr("torch.set_num_threads", chosen.append)
    monkeypatch.setenv("OMP_NUM_THREADS", variable) if variable else monkeypatch.delenv("OMP_NUM_THREADS", False)
    keep_to_quota.cache_clear()
    resolve_model("dwe")
    assert chosen == expected
