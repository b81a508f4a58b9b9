"""Two pretend GPUs, which compute on the CPU and keep a real one's rules.

A tensor is on a GPU if its storage is marked so. Devices may not be mixed, NumPy cannot read such a
tensor, and reads by the host are counted. As on Apple's GPUs, there is no float64. `install`
changes the whole process, so it belongs in a new one.
"""

import os
from types import SimpleNamespace

import torch
from lightning.fabric.utilities.apply_func import move_data_to_device
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor, distributed, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

NAME = "Pretend GPU"
READS = {"item", "tolist", "nonzero", "equal", "__bool__", "__float__", "__int__", "__index__"}
CROSS_DEVICES = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "module_load"}
state = SimpleNamespace(host_reads=0, has_kernels=True)


def gpu():
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_pretend", False)


def tensors(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


def marked(values):
    for tensor in tensors(values):
        if tensor.dtype == torch.float64:
            raise TypeError("This device has no float64.")
        tensor.untyped_storage().is_pretend = True
    return values


class Rules(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self.attribute(function, *args)
        if name in ("to", "cpu", "cuda"):
            return self.moved(name, *args, **kwargs)
        if name == "pin_memory":
            return args[0].clone()
        if name in ("_parse_to", "device"):
            return function(*args, **kwargs)
        if kwargs.get("device") is not None:
            if torch.device(kwargs["device"]).type != "cuda":
                return function(*args, **kwargs)
            return marked(function(*args, **kwargs | {"device": "cpu"}).clone())
        given = tensors((args, kwargs))
        if not any(map(is_on_gpu, given)):
            return function(*args, **kwargs)
        self.check(name, args, given)
        found = function(*args, **kwargs)
        return found if name in CROSS_DEVICES else marked(found)

    def check(self, name, args, given):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy.")
        if name == "matmul" and not state.has_kernels:
            raise RuntimeError("CUDA error: no kernel image is available for execution")
        if name in ("__getitem__", "__setitem__"):
            indices = tensors(args[1])
            state.host_reads += any(index.dtype == torch.bool for index in indices)
            # An index may stay on the host, and a slice is assigned by a copy.
            given = [args[0], *filter(is_on_gpu, indices), *tensors(args[2:] if indices else [])]
        state.host_reads += name in READS
        places = {is_on_gpu(each) for each in given if each.ndim or is_on_gpu(each)}
        if len(places) > 1 and name not in CROSS_DEVICES:
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}.")

    def attribute(self, getter, tensor):
        if not is_on_gpu(tensor):
            return getter(tensor)
        name, pretended = getter.__self__.__name__, {"device": gpu(), "is_cuda": True}
        return (pretended | {"is_cpu": False}).get(name, marked(getter(tensor)))

    def moved(self, name, tensor, *args, **kwargs):
        device, dtype, copy = (
            torch.device(name.replace("to", "cpu")),
            None,
            kwargs.pop("copy", False),
        )
        if name == "to":
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
            if args and isinstance(args[0], Tensor) and is_on_gpu(args[0]):
                device = gpu()
        was = is_on_gpu(tensor)
        goes = was if device is None else device.type == "cuda"
        state.host_reads += was and not goes
        found = tensor.to(dtype or tensor.dtype, copy=copy or goes != was)
        return marked(found) if goes else found


def install():
    os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
    answers = {
        **{"is_available": True, "device_count": 2, "is_bf16_supported": True},
        **{"get_device_name": NAME, "get_device_capability": (7, 5), "current_device": 0},
        **{"mem_get_info": (2**34, 2**34), "get_rng_state_all": []},
        **dict.fromkeys(["set_device", "synchronize", "empty_cache", "set_rng_state_all"]),
        "is_current_stream_capturing": False,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    _pretend_nccl()
    Rules().__enter__()


def _pretend_nccl():
    """gloo carries the data. DDP moves a step's inputs to the GPU, as it does with `device_ids`."""
    join, reduce = distributed.init_process_group, distributed.all_reduce
    forward = nn.parallel.DistributedDataParallel.forward

    def all_reduce(tensor, *args, group=None, **kwargs):
        assert tensor.is_cuda or len(args) > 1, "NCCL takes only tensors on the GPU."
        return reduce(tensor, *args, **kwargs | ({"group": group} if group else {}))

    def moving_inputs(self, *inputs):
        return forward(self, *(move_data_to_device(each, gpu()) for each in inputs))

    def synchronised(self, maps):
        """Its own kernels are for CUDA alone. The host waits as they mask the ranks' counts."""
        state.host_reads += self.training
        return nn.BatchNorm2d.forward(self, maps)

    distributed.init_process_group = lambda _, device_id=None, **options: join("gloo", **options)
    distributed.all_reduce = all_reduce
    nn.parallel.DistributedDataParallel.forward = moving_inputs
    nn.SyncBatchNorm.forward = synchronised
    DDPStrategy.determine_ddp_device_ids = lambda self: None
    DDPStrategy._register_ddp_hooks = lambda self: None
