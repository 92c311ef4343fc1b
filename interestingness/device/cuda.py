"""The CUDA driver.  Only worker processes import this."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cuda.bindings import driver as cu

from interestingness.core import linux, text
from interestingness.core.errors import MachineFailure, MissingTool, UserError
from interestingness.core.machine import Dimensions
from interestingness.core.outcome import Ending, Stopped
from interestingness.core.process import OUTPUT_LIMIT
from interestingness.device.driver import Card, NoDevice
from interestingness.ptx.syntax import is_for_debugging, split_image

_Result, _Jit, _Limit = cu.CUresult, cu.CUjit_option, cu.CUlimit

_HEAP = 256 << 20
"""As `nvptx-none-run` sets it."""
_KERNEL_STACK, _PROGRAM_STACK, _DEEP_STACK = 1 << 10, 4 << 10, 128 << 10
"""Bytes a thread.  The driver reserves them for every thread that the card can hold."""
_CONTEXT_AND_BUFFERS = 1 << 30
_EVENTS = 3
_EXCLUSIVE_PROCESS = 3

_ENDINGS = {
    **dict.fromkeys((710, 715, 719), Ending.ABORT),
    **dict.fromkeys((1, 700, 701, 714, 716, 717, 718), Ending.FAULT),
    702: Ending.HANG,
}
"""The errors of a launch that are the program's doing.  All others are the machine's."""
_PASSING_ERRORS = (1, 701)
"""After any other, the context is lost."""
_HINTS = {
    46: "; another process, or an MPS server, holds a card that takes one context",
    803: "; its library and its kernel module differ, as after an upgrade without a reboot",
}

_HEAP_PROBE = f"""\
.version 6.0
.target sm_30
.address_size 64
.extern .func (.param .u64 block) malloc (.param .u64 size);
.extern .func free (.param .u64 block);
.visible .entry probe (.param .u64 out)
{{
.reg .u64 %block, %out;
.param .u64 size, block, same;
st.param.u64 [size], {_HEAP // 2};
call (block), malloc, (size);
ld.param.u64 %block, [block];
st.param.u64 [same], %block;
call free, (same);
ld.param.u64 %out, [out];
st.u64 [%out], %block;
}}
"""


def _check(reply: tuple[Any, ...]) -> Any:
    if reply[0]:
        raise MachineFailure(f"the CUDA driver failed with {reply[0].name}{_HINTS.get(reply[0], '')}")
    return reply[1] if len(reply) == 2 else reply[1:]


class Cuda:
    def __init__(self) -> None:
        (status,) = cu.cuInit(0)
        if status in (_Result.CUDA_ERROR_NO_DEVICE, _Result.CUDA_ERROR_STUB_LIBRARY):
            raise NoDevice
        _check((status,))
        version = _check(cu.cuDriverGetVersion())
        self.cuda = f"{version // 1000}.{version % 1000 // 10}"
        if version // 1000 < cu.CUDA_VERSION // 1000:
            raise MissingTool(
                f"this driver is for CUDA {self.cuda}, older than the installed cuda-bindings; "
                f"run: pip install 'cuda-bindings=={version // 1000}.*'"
            )
        library = re.search(r"libcuda\.so\.(\d+\.[\d.]+)", text.read(Path("/proc/self/maps")))
        self.version = library[1] if library else "unknown"
        self.cards = [self._describe(ordinal) for ordinal in range(_check(cu.cuDeviceGetCount()))]
        self.is_lost = self.used_heap = False
        self.stack = _KERNEL_STACK
        self.output = linux.open_memory_file("printf")
        os.dup2(self.output, 1)

    def attach(self, ordinal: int) -> int:
        self.device = _check(cu.cuDeviceGet(ordinal))
        # A driver that is too old for the question gives an error.
        failed, uses_mps = cu.cuDeviceGetAttribute(
            cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MPS_ENABLED, self.device
        )
        if uses_mps and not failed:
            raise MachineFailure(
                "it is shared through MPS, where a candidate's fault would end the others' work"
            )
        _check(cu.cuDevicePrimaryCtxSetFlags(self.device, cu.CUctx_flags.CU_CTX_SCHED_BLOCKING_SYNC))
        self.context = _check(cu.cuDevicePrimaryCtxRetain(self.device))
        _check(cu.cuCtxSetCurrent(self.context))
        self.side_stream = _check(cu.cuStreamCreate(cu.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self.event = _check(cu.cuEventCreate(0))
        _check(cu.cuCtxSetLimit(_Limit.CU_LIMIT_MALLOC_HEAP_SIZE, _HEAP))
        # While one small block lives, the driver serves others from its page without a call to the kernel.
        _check(cu.cuMemAlloc(8))
        names = cu.CUdevice_attribute
        self.threads = _attribute(self.device, names.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) * _attribute(
            self.device, names.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR
        )
        growth = _HEAP + _PROGRAM_STACK * self.threads
        return max((self.free_memory() - growth) // (growth + _CONTEXT_AND_BUFFERS), 0)

    @contextlib.contextmanager
    def session(self, deep_stack: bool) -> Iterator["CudaMachine"]:
        machine = CudaMachine(self, deep_stack)
        try:
            yield machine
        finally:
            if not self.is_lost:
                machine.release()

    def is_running_a_kernel(self) -> bool:
        """An event passes beside a kernel, even one that fills the card, once the context has its turn.

        None passes after a trap, however long the driver takes to report that.
        """

        def is_under_way() -> bool:
            return bool(cu.cuStreamQuery(0)[0] == _Result.CUDA_ERROR_NOT_READY)

        def event_passes() -> bool:
            (failed,) = cu.cuEventRecord(self.event, self.side_stream)
            return not (failed or cu.cuStreamSynchronize(self.side_stream)[0])

        cu.cuCtxSetCurrent(self.context)
        return is_under_way() and all(event_passes() for _ in range(_EVENTS)) and is_under_way()

    def is_spent(self) -> bool:
        if self.used_heap and not self.is_lost:
            # What a program takes from the device's heap outlives its module.
            self.used_heap = False
            if not hasattr(self, "_probe"):
                machine = CudaMachine(self, deep_stack=False)
                self._probe = machine, machine.load(_HEAP_PROBE, 4), machine.allocate(8)
            machine, image, out = self._probe
            machine.stack = self.stack
            machine.launch(image, "probe", (1, 1, 1), (1, 1, 1), 0, [out.to_bytes(8, "little")])
            self.is_lost, self.used_heap = not any(machine.read(out, 8)), False
        return self.is_lost

    def free_memory(self) -> int:
        return int(_check(cu.cuMemGetInfo())[0])

    def set_stack(self, size: int) -> None:
        if size != self.stack:
            _check(cu.cuCtxSetLimit(_Limit.CU_LIMIT_STACK_SIZE, size))
            self.stack = size

    def take_output(self) -> bytes:
        _LIBC.fflush(None)
        output = os.pread(self.output, OUTPUT_LIMIT, 0)
        if output:
            os.ftruncate(self.output, 0)
            os.lseek(self.output, 0, os.SEEK_SET)
        return output

    @staticmethod
    def _describe(ordinal: int) -> Card:
        device, names = _check(cu.cuDeviceGet(ordinal)), cu.CUdevice_attribute
        major = _attribute(device, names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        minor = _attribute(device, names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        name = _check(cu.cuDeviceGetName(256, device)).partition(b"\0")[0].decode()
        mode = _attribute(device, names.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
        return Card(ordinal, name, f"sm_{major}{minor}", mode == _EXCLUSIVE_PROCESS)


_LIBC = ctypes.CDLL(None)


def _attribute(device: Any, name: Any) -> int:
    return int(_check(cu.cuDeviceGetAttribute(name, device)))


class CudaMachine:
    def __init__(self, cuda: Cuda, deep_stack: bool) -> None:
        self.cuda, self.deep_stack = cuda, deep_stack
        self.stack = _KERNEL_STACK
        self.modules: list[Any] = []
        self.blocks: set[int] = set()

    def attribute(self, number: int) -> int:
        return _attribute(self.cuda.device, cu.CUdevice_attribute(number))

    def load(self, image: str, level: int) -> int:
        """An image that starts like an ELF file is a cubin, and is loaded as it is."""
        log = bytearray(8192)
        names = [
            _Jit.CU_JIT_OPTIMIZATION_LEVEL,
            _Jit.CU_JIT_ERROR_LOG_BUFFER,
            _Jit.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ]
        options = len(names), names, [0 if is_for_debugging(image) else level, log, len(log)]

        def check(reply: tuple[Any, ...]) -> Any:
            message = text.decode(bytes(log).partition(b"\0")[0]).strip()
            if reply[0] == _Result.CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
                raise UserError(f"this PTX is too new for the driver's JIT: {message}")
            is_refusal = reply[0] in (200, 209, 218, 300, 301, 302) or (reply[0] and message)
            if (
                is_refusal
                and reply[0] != _Result.CUDA_ERROR_OUT_OF_MEMORY
                and "emory allocation" not in message
            ):
                raise Stopped(Ending.JIT_ERROR, message or reply[0].name)
            return _check(reply)

        if "\0" in image and not image.startswith("\x7fELF"):
            link = check(cu.cuLinkCreate(*options))
            try:
                for module in split_image(image):
                    code = text.encode(module) + b"\0"
                    kind = cu.CUjitInputType.CU_JIT_INPUT_PTX
                    check(cu.cuLinkAddData(link, kind, code, len(code), b"ptx", 0, [], []))
                cubin, _ = check(cu.cuLinkComplete(link))
                self.modules.append(check(cu.cuModuleLoadData(cubin)))
            finally:
                cu.cuLinkDestroy(link)
        else:
            self.modules.append(check(cu.cuModuleLoadDataEx(text.encode(image) + b"\0", *options)))
        self.cuda.used_heap |= "malloc" in image
        if "__main" in image:
            self.stack = max(self.stack, _PROGRAM_STACK)
        return len(self.modules) - 1

    def symbol(self, image: int, name: str) -> tuple[int, int]:
        address, size = _find(cu.cuModuleGetGlobal(self.modules[image], text.encode(name)), name)
        return int(address), size

    def kernel_attribute(self, image: int, kernel: str, number: int) -> int:
        return int(
            _check(cu.cuFuncGetAttribute(cu.CUfunction_attribute(number), self._kernel(image, kernel)))
        )

    def set_stack(self, size: int) -> None:
        self.stack = size

    def allocate(self, size: int) -> int:
        address = int(_check(cu.cuMemAlloc(max(size, 1))))
        self.blocks.add(address)
        return address

    def free(self, address: int) -> None:
        if address not in self.blocks:
            raise Stopped(Ending.FAULT, "CUDA_ERROR_INVALID_VALUE")
        self.blocks.remove(address)
        self._run(cu.cuMemFree(address))

    def write(self, address: int, data: bytes) -> None:
        self._run(cu.cuMemcpyHtoD(address, data, len(data)))

    def read(self, address: int, size: int) -> bytes:
        data = bytearray(size)
        self._run(cu.cuMemcpyDtoH(data, address, size))
        return bytes(data)

    def launch(
        self,
        image: int,
        kernel: str,
        grid: Dimensions,
        block: Dimensions,
        shared: int,
        arguments: Sequence[bytes],
    ) -> bytes:
        function = self._kernel(image, kernel)
        if shared > 48 << 10:
            attribute = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            self._run(cu.cuFuncSetAttribute(function, attribute, shared))
        if self.deep_stack:
            self.stack = max(
                min(_DEEP_STACK, self.cuda.free_memory() * 3 // 4 // self.cuda.threads & ~15), self.stack
            )
        self.cuda.set_stack(self.stack)
        values = [ctypes.create_string_buffer(argument, len(argument)) for argument in arguments]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        try:
            self._run(cu.cuLaunchKernel(function, *grid, *block, shared, 0, ctypes.addressof(pointers), 0))
            self._run(cu.cuCtxSynchronize())
        except Stopped as stop:
            raise Stopped(stop.ending, stop.detail, self.cuda.take_output()) from None
        if self.deep_stack:
            self.cuda.set_stack(_KERNEL_STACK)
        return self.cuda.take_output()

    def release(self) -> None:
        if self.cuda.stack > _PROGRAM_STACK:
            # The other workers count on that memory.
            self.cuda.set_stack(_KERNEL_STACK)
        for address in self.blocks:
            _check(cu.cuMemFree(address))
        for module in self.modules:
            _check(cu.cuModuleUnload(module))

    def _kernel(self, image: int, name: str) -> Any:
        return _find(cu.cuModuleGetFunction(self.modules[image], text.encode(name)), name)

    def _run(self, reply: tuple[Any, ...]) -> None:
        """Check a call that the program's own mistakes can make fail."""
        status = reply[0]
        self.cuda.is_lost |= bool(status) and status not in _PASSING_ERRORS
        if ending := _ENDINGS.get(status):
            raise Stopped(ending, status.name if ending is Ending.FAULT else "")
        _check(reply)


def _find(reply: tuple[Any, ...], name: str) -> Any:
    if reply[0] == _Result.CUDA_ERROR_NOT_FOUND:
        raise KeyError(name)
    return _check(reply)
