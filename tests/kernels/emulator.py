"""The other half of emulated_card.cpp: checks each launch, and runs it in Triton's interpreter."""

import ctypes
import hashlib
import json
import struct
import sys
from contextlib import contextmanager

import numpy as np
import torch
from driver import ROOT
from triton.runtime.interpreter import interpreter_builder

sys.path.insert(0, str(ROOT / "src" / "device" / "torch" / "kernels"))

from variants import all_variants

PLUGIN = ROOT / "build" / "tests" / "librollmark_torch_emulated.so"
TYPES = {"fp32": torch.float32, "fp16": torch.float16, "i32": torch.int32}
CODES = {".u64": "Q", ".u32": "i", ".f32": "f"}
# These start nothing on a GPU.
VIEW_NAMES = [
    "narrow",
    "view",
    "t",
    "unbind",
    "unsqueeze",
    "flatten",
    "select",
    "slice",
    "transpose",
]
VIEWS = {"aten::" + name for name in [*VIEW_NAMES, "empty"]}


class Emulator:
    def __init__(self, compiled, architecture):
        self.by_hash = {kernel["hash"]: kernel for kernel in compiled}
        self.faults, self.launched, self.graphs = [], set(), {}
        # What a GPU would be asked to start: the names of operations and kernels, and "graph".
        self.stream = []
        # The kernels that were allowed to start before the last had ended.
        self.overlapped = set()
        # For each pass of a kernel of attention, the numbers that it read from the cache.
        self.cache_reads = []
        # Called with a kernel's name and its arguments, after it has run.
        self.after_launch = lambda name, arguments: None
        self.refuses_graphs = False
        self._recording, self._mode, self._graph = None, None, None
        self._last = ""
        self._listener = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p)(self._hear)
        ctypes.CDLL(str(PLUGIN)).rollmark_emulate(architecture, self._listener)

    def _hear(self, text):
        event = json.loads(text)
        if event["kind"] == "capture" and self.refuses_graphs:
            return 1
        try:
            getattr(self, "_on_" + event["kind"])(event)
        except Exception as error:
            self.faults.append(f"{event.get('function', event['kind'])}: {error!r}")
            return 1
        return 0

    def _on_capture(self, event):
        self._recording, self._mode, self._graph = [], event["kind"], event["graph"]

    def _on_replay(self, event):
        self.stream.append("graph")
        self._on_capture(event)

    def _on_end(self, _):
        recording, self._recording, self._mode = self._recording, None, None
        recorded = self.graphs.setdefault(self._graph, recording)
        changed = [now[0] for now, then in zip(recording, recorded, strict=False) if now != then]
        assert recording == recorded, f"a graph would replay other arguments for {changed}"

    def _note(self, name, arguments):
        self._last = name
        if self._recording is None:
            self.stream.append(name)
        else:
            self._recording.append((name, arguments))

    def _on_operation(self, event):
        if event["name"] in VIEWS:
            return
        # Only the CPU converts the operands of the logits, into tensors that it then frees.
        follows_conversion = self._recording and self._recording[-1][0] == "aten::to"
        self._note(event["name"], event["tensors"][-1:] if follows_conversion else event["tensors"])

    def _on_launch(self, event):
        cubin = ctypes.string_at(event["image"], event["sizes"]["cubin"])
        kernel = self.by_hash[hashlib.sha256(cubin).hexdigest()]
        variant = all_variants(kernel["architecture"])[kernel["name"]]
        assert event["function"] == kernel["function"]
        assert event["block"] == [kernel["threads"], 1, 1]
        assert event["shared_bytes"] == kernel["shared_bytes"]
        assert min(event["grid"]) >= 1 and max(event["grid"][1:]) <= 65535
        if event["overlaps"]:
            self.overlapped.add(variant.name)
            assert variant.constants["OVERLAPS"]
            assert self._last.startswith(("attend_tall", "aten::")), "or the twin of attend_tall"
        layout = "".join(CODES[kind] for kind in kernel["parameters"])
        values = struct.unpack(layout, bytes(event["parameters"]))
        self._note(variant.name, [event["grid"], values])
        if self._mode == "capture":
            return
        arguments = arguments_of(variant, values, event["sizes"]["tensors"])
        # The interpreter runs one launch at a time, and lacks the instructions that overlap two.
        constants = {key: key != "OVERLAPS" and value for key, value in variant.constants.items()}
        tensors = [value for value in arguments.values() if torch.is_tensor(value)]
        with within(tensors) as reads, np.errstate(all="ignore"):
            variant.kernel[tuple(event["grid"])](**arguments, **constants)
        if variant.name.startswith("attend"):
            self.cache_reads.append(reads[arguments["cache"].data_ptr()])
        self.launched.add(variant.name)
        self.after_launch(variant.name, arguments)


def arguments_of(variant, values, tensor_bytes):
    kinds = variant.signature.split()
    assert not any(values[len(kinds) :]), "Triton's scratch pointers are null"
    sizes, arguments = iter(tensor_bytes), {}
    for name, kind, value in zip(variant.kernel.arg_names, kinds, values, strict=False):
        assert isinstance(value, float) == (kind == "fp32")
        assert kind != "i32x8" or value % 8 == 0
        arguments[name] = value
        if kind.startswith("*"):
            assert value % 16 == 0
            memory = (ctypes.c_char * next(sizes)).from_address(value)
            arguments[name] = torch.frombuffer(memory, dtype=TYPES[kind[1:]])
    return arguments


@contextmanager
def within(tensors):
    """Fails a load or a store outside the tensors, and counts those within each."""
    ends = {tensor.data_ptr(): tensor.data_ptr() + tensor.nbytes for tensor in tensors}
    counts = dict.fromkeys(ends, 0)

    def check(pointers, mask):
        used = pointers.data[np.broadcast_to(mask.data, pointers.data.shape).astype(bool)]
        if used.size:
            lowest, highest = int(used.min()), int(used.max())
            owners = [start for start, end in ends.items() if start <= lowest and highest < end]
            assert owners, "an access lies outside the kernel's tensors"
            counts[owners[0]] += used.size

    load, store = interpreter_builder.create_masked_load, interpreter_builder.create_masked_store
    interpreter_builder.create_masked_load = lambda *a: check(a[0], a[1]) or load(*a)
    interpreter_builder.create_masked_store = lambda *a: check(a[0], a[2]) or store(*a)
    try:
        yield counts
    finally:
        del interpreter_builder.create_masked_load, interpreter_builder.create_masked_store
