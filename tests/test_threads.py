import os
import threading
import time

import numpy as np
import pytest

from vaealign.corpus.batches import Batch, Sentences
from vaealign.runtime.cores import usable_cores
from vaealign.runtime.job import Job, Worker


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "5000 100000\n"}, 1),
        ({"cpu.max": "9000000 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
    ],
)
def test_the_cores_follow_a_containers_quota(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == expected


def test_only_four_long_pairs_are_scored_at_once_and_short_ones_never_wait():
    def one_pair(words):
        return Batch(*[Sentences(np.zeros((1, words), np.int32), np.array([words]))] * 2)

    def enter(words, entered):
        with one_pair(words).turn():
            entered.set()

    long, fifth, short = one_pair(2000), threading.Event(), threading.Event()
    with long.turn(), long.turn(), long.turn(), long.turn():
        for arguments in ((2000, fifth), (100, short)):
            threading.Thread(target=enter, args=arguments).start()
        assert short.wait(60) and not fifth.wait(0.1)
    assert fifth.wait(60)


@pytest.mark.parametrize("threads", [1, 8])
def test_a_function_with_a_state_takes_its_items_one_at_a_time_and_in_order(threads):
    seen = []

    def record(item):
        time.sleep(0.002 * (item % 2 == 0))
        seen.append(item)
        return len(seen) - 1

    assert list(Job(threads).in_turn(record, range(20))) == seen == list(range(20))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_worker_keeps_order_and_its_backlog_and_passes_errors_on(threads):
    worker, done = Worker(Job(threads), 3), []
    for number in range(20):
        worker.call(lambda item: time.sleep(0.001) or done.append(item), number)
        assert len(done) > number - 3
    worker.wait()
    assert done == list(range(20))
    with pytest.raises(ZeroDivisionError):
        worker.call(divmod, 1, 0)
        worker.wait()
