"""Answers a program's calls to the CUDA driver with a `Machine`.

There is one device and one context.  All work is done at once, which is one of the orders that streams
allow.  As on the real driver, a launch that fails is reported by every later call.
"""

import bisect
import inspect
import re
import struct
import time
from collections.abc import Callable

from interestingness.core import text
from interestingness.core.machine import Machine
from interestingness.core.outcome import Ending, Stopped
from interestingness.device import statuses
from interestingness.device.occupancy import best_dimensions
from interestingness.device.standin import Call, Caller
from interestingness.device.statuses import Status
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import TYPE_SIZES, Variable, join_image

_INT = 0xFFFFFFFF
_CONTEXT = 1
_DRIVER_VERSION, _MEMORY, _NAME = 12000, 16 << 30, "reduce-nvptx"
"""Nominal.  A program that could show these to its user is not forwarded."""
_DEFAULT_LEVEL = 4
_LARGEST_ALLOCATION = 1 << 40
_ERROR_LOG, _ERROR_LOG_SIZE, _INFO_LOG, _OPTIMIZATION_LEVEL = 5, 6, 3, 7
"""`CUjit_option`s."""
_PARAMETER_BUFFER, _PARAMETER_BUFFER_SIZE = 1, 2
_STACK_SIZE, _HEAP_SIZE = 0, 2
"""`CUlimit`s.  Workers have the heap that `nvptx-none-run` asks for."""
_PAGEABLE_MEMORY_ACCESS = 88
"""A `CUdevice_attribute`.  Where it is set, libgomp hands kernels the host's own pointers."""
_OUTLINED = "_omp_fn"
"""In the name of each kernel that GCC makes for a region of the program."""
_SILENT_ENDINGS = (Ending.HANG, Ending.JIT_HANG, Ending.JIT_CRASH)
"""A call that ends so never returns."""
_NEED_NO_WORK = frozenset(
    {"opened", "cuInit", "cuDevicePrimaryCtxRelease", "cuLinkDestroy", "cuModuleUnload"}
    | {"cuEventDestroy", "cuEventRecord", "cuStreamDestroy", "cuStreamWaitEvent"}
)


class NotForwarded(Exception):
    """The program needs more of the driver than we forward, and must run on the real one."""


class _Refused(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


class Driver:
    """One process's view of the driver.  A method with a call's name answers that call."""

    def __init__(self, machine: Machine, caller: Caller, level: int | None, polls: bool = False) -> None:
        """Without a `level`, the program's own JIT options say.  A program that `polls` can see whether
        a stream is still busy."""
        self.stop: Stopped | None = None
        self.lacks_calls = False
        """The program opened the library and has not used it, as libgomp does when it misses a call."""
        self.launches = 0
        """Of the program's own regions.  libgomp also launches kernels that run constructors."""
        self.kernel_seconds = self.jit_seconds = 0.0
        self._machine, self._caller, self._level, self._polls = machine, caller, level, polls
        self._context = 0
        self._handles = 0
        self._options: dict[int, int] = {}
        self._modules: list[str] = []
        self._linked = 0
        self._images: dict[int, tuple[int, str]] = {}
        self._kernels: dict[int, tuple[int, str, tuple[Variable, ...]]] = {}
        self._starts: list[int] = []
        self._sizes: dict[int, int] = {}
        self._allocated: set[int] = set()
        self._busy_streams: set[int] = set()

    def answer(self, call: Call) -> None:
        """Raises `Stopped` where the real call would never have returned."""
        self.lacks_calls = call.name == "opened"
        status = statuses.SUCCESS
        try:
            if self.stop and not call.name.startswith("cuGetError"):
                status = statuses.status_of(self.stop)
            elif call.name == "cuStreamAddCallback":
                stream, function, data = call.arguments[:3]
                return self._caller.finish_by_calling(function, stream, data)
            elif call.name not in _NEED_NO_WORK:
                method: Callable[..., None] | None = getattr(self, call.name, None)
                if method is None:
                    raise NotForwarded(f"it calls {call.name}")
                takes_all = method.__code__.co_flags & inspect.CO_VARARGS
                method(*call.arguments[: None if takes_all else method.__code__.co_argcount - 1])
        except _Refused as refusal:
            status = refusal.status
        except Stopped as stop:
            self.stop = stop
            if stop.ending in _SILENT_ENDINGS:
                raise
            self._caller.print(stop.output)
            if call.name != "cuLaunchKernel":
                status = statuses.status_of(stop)
        self._caller.finish(status.code)

    # The device and its context

    def cuGetErrorName(self, code: int, result: int) -> None:
        self._write_text(result, 128, self._look_up(code).name)

    def cuGetErrorString(self, code: int, result: int) -> None:
        self._write_text(result, 128, self._look_up(code).message)

    def cuDriverGetVersion(self, result: int) -> None:
        self._caller.write_int(result, _DRIVER_VERSION)

    def cuDeviceGetCount(self, result: int) -> None:
        self._caller.write_int(result, 1)

    def cuDeviceGet(self, result: int) -> None:
        self._caller.write_int(result, 0)

    def cuDeviceGetName(self, result: int, size: int) -> None:
        self._write_text(result, size & _INT, _NAME)

    def cuDeviceTotalMem(self, result: int) -> None:
        self._caller.write_word(result, _MEMORY)

    def cuMemGetInfo(self, free: int, total: int) -> None:
        self._caller.write_word(free, _MEMORY)
        self._caller.write_word(total, _MEMORY)

    def cuDeviceGetAttribute(self, result: int, number: int) -> None:
        if number & _INT == _PAGEABLE_MEMORY_ACCESS:
            raise NotForwarded("it wants the device to share the host's memory")
        self._caller.write_int(result, self._machine.attribute(number & _INT))

    def cuCtxCreate(self, result: int) -> None:
        self._context = _CONTEXT
        self._caller.write_word(result, _CONTEXT)

    def cuDevicePrimaryCtxRetain(self, result: int) -> None:
        self._caller.write_word(result, _CONTEXT)

    def cuCtxSetLimit(self, limit: int, value: int) -> None:
        if limit & _INT == _STACK_SIZE:
            self._machine.set_stack(value)
        elif limit & _INT != _HEAP_SIZE:
            raise NotForwarded(f"it sets the driver's limit number {limit & _INT}")

    def cuCtxDestroy(self) -> None:
        self._context = 0
        for address in sorted(self._allocated):
            self.cuMemFree(address)

    def cuCtxGetCurrent(self, result: int) -> None:
        self._caller.write_word(result, self._context)

    def cuCtxGetDevice(self, result: int) -> None:
        if not self._context:
            raise _Refused(statuses.INVALID_CONTEXT)
        self._caller.write_int(result, 0)

    def cuCtxSetCurrent(self, context: int) -> None:
        self._context = context

    cuCtxPushCurrent = cuCtxSetCurrent

    # Code

    def cuLinkCreate(self, count: int, keys: int, values: int, result: int) -> None:
        self._read_options(count, keys, values)
        self._modules = []
        self._caller.write_word(result, self._new_handle())

    def cuLinkAddData(self, _state: int, _kind: int, data: int, size: int) -> None:
        self._modules.append(text.decode(self._caller.read(data, size).rstrip(b"\0")))

    def cuLinkComplete(self, _state: int, result: int, size: int) -> None:
        self._linked = self._load(join_image(self._modules))
        self._caller.write_word(result, self._linked)
        self._caller.write_word(size, 0)

    def cuModuleLoadData(self, result: int, data: int) -> None:
        if data == self._linked:
            self._caller.write_word(result, data)
        else:
            self.cuModuleLoadDataEx(result, data, 0, 0, 0)

    def cuModuleLoadDataEx(self, result: int, data: int, count: int, keys: int, values: int) -> None:
        self._read_options(count, keys, values)
        self._caller.write_word(result, self._load(self._caller.read_string(data)))

    def cuModuleGetFunction(self, result: int, module: int, name: int) -> None:
        loaded, image = self._images[module]
        kernel = self._caller.read_string(name)
        parameters = find_parameters(image, kernel)
        if parameters is None:
            raise _Refused(statuses.NOT_FOUND)
        handle = self._new_handle()
        self._kernels[handle] = loaded, kernel, parameters
        self._caller.write_word(result, handle)

    def cuModuleGetGlobal(self, result: int, size_result: int, module: int, name: int) -> None:
        try:
            address, size = self._machine.symbol(self._images[module][0], self._caller.read_string(name))
        except KeyError:
            raise _Refused(statuses.NOT_FOUND) from None
        self._note_range(address, size)
        self._caller.write_word(result, address)
        self._caller.write_word(size_result, size)

    def cuFuncGetAttribute(self, result: int, number: int, function: int) -> None:
        loaded, kernel, _ = self._kernels[function]
        self._caller.write_int(result, self._machine.kernel_attribute(loaded, kernel, number & _INT))

    def cuOccupancyMaxPotentialBlockSize(
        self, grid_result: int, block_result: int, function: int, _sizer: int, _shared: int, limit: int
    ) -> None:
        loaded, kernel, _ = self._kernels[function]
        grid, block = best_dimensions(self._machine, loaded, kernel, limit & _INT)
        self._caller.write_int(grid_result, grid)
        self._caller.write_int(block_result, block)

    def cuLaunchKernel(self, function: int, *rest: int) -> None:
        loaded, kernel, parameters = self._kernels[function]
        x, y, z, width, height, depth, shared = (word & _INT for word in rest[:7])
        stream, pointers, extra = rest[7:]
        if not (0 < x < 1 << 31 and y and z and 0 < width * height * depth <= 1024):
            raise _Refused(statuses.INVALID_VALUE)
        arguments = self._read_packed(parameters, extra) if extra else self._read_each(parameters, pointers)
        self.launches += _OUTLINED in kernel
        self._busy_streams.add(stream)
        started = time.monotonic()
        try:
            output = self._machine.launch(
                loaded, kernel, (x, y, z), (width, height, depth), shared, arguments
            )
        except Stopped as stop:
            if stream and stop.ending is Ending.HANG:
                raise NotForwarded("an asynchronous kernel may be waiting for later work") from None
            raise
        finally:
            self.kernel_seconds += time.monotonic() - started
        self._caller.print(output)

    # Memory

    def cuMemAlloc(self, result: int, size: int) -> None:
        if not 0 < size <= _LARGEST_ALLOCATION:
            raise _Refused(statuses.OUT_OF_MEMORY if size else statuses.INVALID_VALUE)
        address = self._machine.allocate(size)
        self._allocated.add(address)
        self._note_range(address, size)
        self._caller.write_word(result, address)

    def cuMemFree(self, address: int) -> None:
        if address in self._allocated:
            self._machine.free(address)
            self._allocated.remove(address)
            del self._sizes[address], self._starts[bisect.bisect_left(self._starts, address)]
        elif address:
            raise _Refused(statuses.INVALID_VALUE)

    def cuMemGetAddressRange(self, start_result: int, size_result: int, address: int) -> None:
        start = self._start_of(address)
        self._caller.write_word(start_result, start)
        self._caller.write_word(size_result, self._sizes[start])

    def cuMemcpyHtoD(self, target: int, source: int, size: int) -> None:
        if self._check_range(target, size):
            self._machine.write(target, self._caller.read(source, size))

    def cuMemcpyDtoH(self, target: int, source: int, size: int) -> None:
        if self._check_range(source, size):
            self._caller.write(target, self._machine.read(source, size))

    def cuMemcpyDtoD(self, target: int, source: int, size: int) -> None:
        if self._check_range(target, size) and self._check_range(source, size):
            self._machine.write(target, self._machine.read(source, size))

    def cuMemsetD8(self, target: int, value: int, size: int) -> None:
        if self._check_range(target, size):
            self._machine.write(target, bytes([value & 0xFF]) * size)

    cuMemcpyHtoDAsync, cuMemcpyDtoHAsync = cuMemcpyHtoD, cuMemcpyDtoH
    cuMemcpyDtoDAsync, cuMemsetD8Async = cuMemcpyDtoD, cuMemsetD8

    # Streams and events

    def cuStreamCreate(self, result: int) -> None:
        self._caller.write_word(result, self._new_handle())

    cuEventCreate = cuStreamCreate

    def cuStreamQuery(self, stream: int) -> None:
        if self._polls and stream in self._busy_streams:
            raise NotForwarded("it asks whether asynchronous work has finished")

    def cuStreamSynchronize(self, stream: int) -> None:
        self._busy_streams.discard(stream)

    def cuCtxSynchronize(self) -> None:
        self._busy_streams.clear()

    def _new_handle(self) -> int:
        self._handles += 1
        return self._handles

    def _look_up(self, code: int) -> Status:
        if code not in statuses.BY_CODE:
            raise _Refused(statuses.INVALID_VALUE)
        return statuses.BY_CODE[code]

    def _write_text(self, address: int, room: int, words: str) -> None:
        if room:
            self._caller.write(address, text.encode(words)[: room - 1] + b"\0")

    def _read_options(self, count: int, keys: int, values: int) -> None:
        count &= _INT
        self._options = dict(
            zip(
                struct.unpack(f"={count}i", self._caller.read(keys, 4 * count)),
                struct.unpack(f"={count}Q", self._caller.read(values, 8 * count)),
                strict=True,
            )
        )
        for log in (_INFO_LOG, _ERROR_LOG):
            self._caller.write(self._options.get(log, 0), b"\0")

    def _load(self, image: str) -> int:
        asked = self._options.get(_OPTIMIZATION_LEVEL, _DEFAULT_LEVEL) & _INT
        started = time.monotonic()
        try:
            loaded = self._machine.load(image, asked if self._level is None else self._level)
        except Stopped as stop:
            room = self._options.get(_ERROR_LOG_SIZE, 0) & _INT
            self._write_text(self._options.get(_ERROR_LOG, 0), room, stop.detail)
            raise
        finally:
            self.jit_seconds += time.monotonic() - started
        handle = self._new_handle()
        self._images[handle] = loaded, image
        return handle

    def _read_each(self, parameters: tuple[Variable, ...], pointers: int) -> list[bytes]:
        return [
            self._caller.read(self._caller.read_word(pointers + 8 * index), parameter.size)
            for index, parameter in enumerate(parameters)
        ]

    def _read_packed(self, parameters: tuple[Variable, ...], extra: int) -> list[bytes]:
        settings = {}
        while key := self._caller.read_word(extra):
            settings[key] = self._caller.read_word(extra + 8)
            extra += 16
        size = self._caller.read_word(settings[_PARAMETER_BUFFER_SIZE])
        packed = self._caller.read(settings[_PARAMETER_BUFFER], size)
        arguments, offset = [], 0
        for parameter in parameters:
            offset += -offset % (parameter.align or TYPE_SIZES[parameter.type])
            arguments.append(packed[offset : offset + parameter.size])
            offset += parameter.size
        return arguments

    def _note_range(self, address: int, size: int) -> None:
        if address not in self._sizes:
            bisect.insort(self._starts, address)
        self._sizes[address] = size

    def _start_of(self, address: int) -> int:
        index = bisect.bisect_right(self._starts, address) - 1
        if index < 0 or address >= self._starts[index] + self._sizes[self._starts[index]]:
            raise NotForwarded("it uses a device address that the driver did not hand out")
        return self._starts[index]

    def _check_range(self, address: int, size: int) -> bool:
        """Whether there is anything to copy."""
        if size and address + size > (start := self._start_of(address)) + self._sizes[start]:
            raise _Refused(statuses.INVALID_VALUE)
        return bool(size)


ANSWERED_CALLS = frozenset(name for name in (*vars(Driver), *_NEED_NO_WORK) if name.startswith("cu"))


def find_parameters(image: str, kernel: str) -> tuple[Variable, ...] | None:
    """A kernel's parameters, found without parsing the libraries that are linked with it."""
    found = re.search(rf"\.entry\s+{re.escape(kernel)}(?![\w$])\s*(?:\([^()]*\))?", image)
    return parse(found[0] + ";").functions[0].parameters if found else None
