"""The CUDA kernels against the reference."""

import os
import subprocess
import sys

import pytest
import torch

from tests.conftest import ROOT, missing
from tests.gpu import pretend
from tests.gpu.conftest import REAL
from tests.lattice.cases import as_arrays, leaves, random_scores
from tests.lattice.test_kernels import AWKWARD, EDGES, assert_matches_reference
from vaealign.lattice import reference
from vaealign.lattice.autograd import lattice
from vaealign.lattice.solve import Lattice

real_only = pytest.mark.skipif(not REAL, reason="needs a GPU")


def moved(scores, device):
    return scores._make(part.to(device) if torch.is_tensor(part) else part for part in scores)


def assert_kernels_right(scores, device):
    def on_device(scores):
        return tuple(part.cpu() for part in lattice(moved(scores, device)))

    assert_matches_reference(scores, on_device)
    path = Lattice(as_arrays(scores)._replace(device=device)).viterbi()
    assert path.tolist() == reference.viterbi(scores).tolist()


@pytest.mark.parametrize("edge", [None, 3])
@pytest.mark.parametrize("length", [1, 31, 32, 33])
def test_around_a_warp(gpu, length, edge):
    assert_kernels_right(random_scores([(length, length)], edge), gpu)


@pytest.mark.parametrize("edge", [None, 1, 8, 40])
def test_ragged_batches(gpu, edge):
    assert_kernels_right(random_scores([(20, 3), (1, 4), (9, 1), (2, 2)], edge), gpu)


def test_ibm1_with_null_as_one_more_position(gpu):
    scores = random_scores([(3, 130), (5, 2)], None, tension=0.0)._replace(null_probability=None)
    assert_kernels_right(scores, gpu)


@pytest.mark.parametrize("past", [0, 1])
@pytest.mark.parametrize("counting, item_bytes", [(True, 8), (True, 4), (False, 4)])
def test_at_each_kernels_limit_of_shared_memory(gpu, monkeypatch, counting, item_bytes, past):
    from vaealign.lattice import cuda

    def launch(kernel, threads, shared_bytes, *arguments, plain=cuda.launch):
        if arguments[0].element_size() == item_bytes and counting == (arguments[-1] is True):
            used.append(shared_bytes)
        plain(kernel, threads, shared_bytes, *arguments)

    used, length = [], cuda.longest_in_shared_memory(17, counting, item_bytes) + past
    monkeypatch.setattr(cuda, "launch", launch)
    assert_kernels_right(random_scores([(length, 3)], 8), gpu)
    assert used and all(size == 0 if past else 0.99 < size / cuda.SHARED_BYTES <= 1 for size in used)


def test_nothing_is_copied_to_the_host(gpu):
    scores = moved(random_scores([(4, 3), (2, 2)], 2), gpu)
    pretend.copies_to_host.clear()
    if REAL:
        torch.cuda.set_sync_debug_mode("error")
    try:
        log_likelihood, links = lattice(scores)
        gradients = torch.autograd.grad(log_likelihood.sum() + links.square().sum(), leaves(scores))
    finally:
        if REAL:
            torch.cuda.set_sync_debug_mode("default")
    assert not pretend.copies_to_host and all(str(part.device) == gpu for part in (links, *gradients))


def test_every_kernel_compiles():
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_ENABLE_CUDASIM"}
    done = subprocess.run(
        [sys.executable, "-m", "tests.gpu.compile"], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    if done.returncode == 3:
        missing("needs the cuda12 or cuda13 extra")
    assert done.returncode == 0, done.stderr
    kernels = ["forward_backward float32", "forward_backward complex64", "viterbi float32", "ibm1 float32"]
    assert done.stdout.splitlines() == kernels


@real_only
@pytest.mark.parametrize("edge", EDGES)
def test_sizes_too_slow_to_simulate(gpu, edge):
    assert_kernels_right(random_scores(AWKWARD * 30, edge), gpu)
    assert_kernels_right(random_scores([(600, 150), (129, 300)], edge), gpu)


@real_only
def test_kernels_follow_the_current_stream(gpu):
    scores = random_scores(AWKWARD, 8)
    with torch.cuda.stream(torch.cuda.Stream()):
        placed = moved(scores, gpu)
        torch.cuda._sleep(10**9)  # a kernel on any other stream would now run before its inputs exist
        links = lattice(placed)[1].cpu()
    torch.testing.assert_close(links, lattice(scores)[1], atol=1e-4, rtol=1e-4)
