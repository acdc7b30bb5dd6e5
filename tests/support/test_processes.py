import multiprocessing
import os
import resource
import threading

import pytest

from cmrc.support import processes

GB = 10**9


@pytest.fixture
def server(tmp_path, monkeypatch):
    """40 cores and 64 GB, of which this process holds one. Give it control groups."""
    page = resource.getpagesize()
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(40), raising=False)
    monkeypatch.setattr(os, "sysconf", lambda _: 64 * GB // page)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (resource.RLIM_INFINITY,) * 2)
    monkeypatch.setattr(processes, "_PROCESS", tmp_path)
    monkeypatch.setattr(processes, "_GROUPS", tmp_path)

    def describe(files):
        for name, content in {"statm": f"0 {GB // page} 0", **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n", encoding="utf-8")

    return describe


V1 = "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a"
PERIOD = {"cgroup": V1, "cpu,cpuacct/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("files", "workers"),
    [
        ({}, 40),
        ({"cgroup": "0::/", "memory.max": "max", "cpu.max": "max 100000"}, 40),
        ({"cgroup": "0::/", "memory.max": 3 * GB}, 5),
        ({"cgroup": "0::/", "memory.max": GB}, 1),
        ({"cgroup": "0::/job/step", "job/memory.max": 2 * GB, "job/step/memory.max": "max"}, 2),
        ({"cgroup": V1, "memory/memory.limit_in_bytes": 3 * GB}, 5),
        ({"cgroup": "0::/", "cpu.max": "250000 100000"}, 3),
        ({**PERIOD, "cpu,cpuacct/cpu.cfs_quota_us": 200_000}, 2),
        ({**PERIOD, "cpu,cpuacct/cpu.cfs_quota_us": -1}, 40),
    ],
)
def test_there_is_a_worker_for_each_core_that_the_limits_allow(server, files, workers):
    server(files)
    assert processes.count_workers() == workers


def test_ulimit_counts_as_a_limit(server, monkeypatch):
    server({})
    monkeypatch.setattr(resource, "getrlimit", lambda _: (3 * GB, resource.RLIM_INFINITY))
    assert processes.count_workers() == 5


def test_all_forty_threads_work_at_once(server):
    server({})
    together = threading.Barrier(40, timeout=60)
    assert sorted(processes.map_in_order(lambda _: together.wait(), range(40))) == list(range(40))


def test_one_chunk_starts_no_process(server, monkeypatch):
    server({})
    monkeypatch.delattr(multiprocessing, "get_context")
    assert list(processes.map_in_processes(list, range(50))) == list(range(50))
    assert not list(processes.map_in_processes(list, []))
