"""Compiles each kernel to PTX, for the very arguments that it is launched with. It needs no GPU."""

import sys
from importlib.util import find_spec

import numba
import torch

from tests.lattice.cases import as_arrays, random_scores

if not find_spec("numba_cuda") or not __import__("numba.cuda").cuda.cudadrv.nvvm.is_available():
    sys.exit(3)

from numba.cuda import compile_ptx, dispatcher

from vaealign.lattice import cuda


class _Card:
    compute_capability = (8, 0)


def compile_kernel(kernel, threads, shared_bytes, *arguments):
    types = tuple(numba.typeof(part.numpy() if torch.is_tensor(part) else part) for part in arguments)
    ptx, _ = compile_ptx(kernel.py_func, types, cc=_Card.compute_capability)
    assert ".entry" in ptx and ("bar.sync" in ptx or "barrier.sync" in ptx) == (shared_bytes > 0)
    print(kernel.py_func.__name__, types[0].dtype)


dispatcher.get_current_device = _Card  # device functions ask which card they are compiled for
cuda.launch = compile_kernel
hmm, ibm1 = (as_arrays(random_scores([(4, 3), (2, 2)], edge)) for edge in (2, None))
cuda.posteriors(hmm)
cuda.hmm_rates(hmm, torch.ones(2, 3, 4), torch.ones(2, 3))
cuda.hmm_viterbi(hmm)
cuda.posteriors(ibm1)
