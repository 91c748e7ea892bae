"""A stand-in for a GPU. Its kernels run in numba's simulator, and its tensors on the CPU.

The tensors say that they are on torch's `meta` device. As on a real card, they do not mix with the host's
and have no numpy view, and every copy back to the host is counted.
"""

import threading
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

DEVICE = "meta"

_aten = torch.ops.aten
_MAY_MIX = (_aten.copy_.default, _aten.index.Tensor, _aten.index_put_.default)
_simulator = threading.Lock()  # it runs one kernel at a time
copies_to_host = []


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        tensor.held = held
        return tensor

    def __repr__(self):
        return f"OnDevice({self.held})"

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), options=None):
        return _run(function, arguments, options or {})


class _Factories(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        return _run(function, arguments, options or {})


def _run(function, arguments, options):
    tensors = [value for value in tree_leaves((arguments, options)) if isinstance(value, torch.Tensor)]
    inside = [tensor for tensor in tensors if isinstance(tensor, OnDevice)]
    wanted = options.get("device") or (torch.device(DEVICE) if inside else None)
    if not inside and str(wanted) != DEVICE:
        return function(*arguments, **options)
    with _Factories():  # inference mode leaves composite functions whole
        if function.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd):
            return function._op_dk(torch.DispatchKey.CompositeImplicitAutograd, *arguments, **options)
    outside = [tensor for tensor in tensors if tensor.dim() and not isinstance(tensor, OnDevice)]
    if inside and outside and not (function in _MAY_MIX and isinstance(arguments[0], OnDevice)):
        raise RuntimeError(f"{function} has tensors on two devices")
    options = options | {"device": torch.device("cpu")} if "device" in options else options
    arguments, options = tree_map_only(OnDevice, lambda tensor: tensor.held, (arguments, options))
    result = function(*arguments, **options)
    if wanted.type == "cpu" or function is _aten._local_scalar_dense.default:
        copies_to_host.append(function)
        return result
    return tree_map(lambda value: _wrapped(value, inside, function), result)


def _wrapped(value, inputs, function):
    if not isinstance(value, torch.Tensor):
        return value
    same = next((tensor for tensor in inputs if tensor.held is value), None)
    if same is not None and same.shape == value.shape and same.stride() == value.stride():
        return same
    # A view of an ordinary tensor is ordinary, even in inference mode.
    with torch.inference_mode(inputs[0].is_inference() if function.is_view else value.is_inference()):
        return OnDevice(value)


@contextmanager
def _sleeping_barrier(threads):
    """Replace the simulator's barrier, whose supervisor spins and keeps the GIL from the block's threads."""
    from numba.cuda.simulator.kernel import BlockThread

    barrier = threading.Barrier(threads, timeout=60)

    def is_alive(thread):
        thread.join(0.01)
        return threading.Thread.is_alive(thread)

    with patch.multiple(BlockThread, syncthreads=lambda thread: barrier.wait(), is_alive=is_alive):
        yield


def _launch(kernel, threads, shared_bytes, *arguments):
    def view(tensor):
        assert isinstance(tensor, OnDevice) and tensor.is_contiguous() and not tensor.requires_grad
        return tensor.held.numpy()

    with _simulator, _sleeping_barrier(threads):
        kernel[len(arguments[0]), threads, 0, shared_bytes](*tree_map_only(torch.Tensor, view, arguments))


@contextmanager
def pretend_gpu(monkeypatch):
    def run(thread, plain=threading.Thread.run):
        with _Factories():
            plain(thread)

    monkeypatch.setattr("concurrent.futures.thread.threading.Thread.run", run)
    monkeypatch.setattr("vaealign.lattice.cuda.launch", _launch)
    dense = {"mode": "sum", "padding_idx": 0}  # it has no sparse tensors
    monkeypatch.setattr("vaealign.stages.vae.network._bag_options", lambda settings: dense)
    for module in ("tasks.align", "tasks.train", "stages.vae.training"):
        monkeypatch.setattr(
            f"vaealign.{module}.choose_device", lambda asked, has_network: "cpu" if asked == "cpu" else DEVICE
        )
    with _Factories():
        yield DEVICE
