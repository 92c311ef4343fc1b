"""The interpreter behind the interface of a GPU: it loads PTX, holds memory, launches kernels."""

import re
from collections.abc import Iterable, Sequence

from interestingness.core.machine import Dimensions
from interestingness.core.outcome import Ending, Stopped
from interestingness.interpreter.findings import CannotJudge, Finding, Severity
from interestingness.interpreter.image import Image
from interestingness.interpreter.journal import Journal, Site, refuse, running
from interestingness.interpreter.memory import PAGE_BITS, DeviceMemory, Segment, to_generic
from interestingness.interpreter.operation import NOT_PLAIN
from interestingness.interpreter.scheduler import Scheduler
from interestingness.interpreter.special import DEVICE_ATTRIBUTES, KERNEL_ATTRIBUTES
from interestingness.interpreter.threads import Grid, Linked
from interestingness.interpreter.trace import Trace
from interestingness.interpreter.translate import MALFORMED
from interestingness.ptx.parser import PtxSyntaxError, parse
from interestingness.ptx.syntax import Directive, Function, Module, Variable, split_image

BUDGET = 30_000_000
"""About ten seconds of work."""
_OUTLINED = "$_omp_fn$"
"""In the name of each kernel that GCC makes for a host program."""
_ALLOCATION = "an allocation of the host's"
_INVALID_VALUE = "CUDA_ERROR_INVALID_VALUE"


class Interpreter:
    """Runs PTX as the ISA defines it, and notes where the ISA does not.

    `budget` bounds `steps`.  With `traced`, the numbers of some threads, it fills `trace`.  `layout` 1 puts
    everything at other addresses than 0 does; see `addresses.find_dependence`.
    """

    def __init__(self, budget: int = BUDGET, traced: Iterable[int] | None = None, layout: int = 0) -> None:
        self._budget, self._traces = budget, traced is not None
        self._journal, self._memory = Journal(), DeviceMemory(layout)
        self._images: list[Image] = []
        self._linked: dict[Image, dict[int, Linked | str]] = {}
        self._serves_program = False
        self._kernel: Site | None = None
        self.trace = Trace(steps={thread: [] for thread in traced or ()})

    @property
    def findings(self) -> list[Finding]:
        return self._journal.findings

    @property
    def steps(self) -> int:
        return self._journal.work

    def describe(self, kind: str, severity: Severity, message: str) -> Finding | None:
        """A finding about the last kernel that was launched as a whole, if there was one."""
        return self._kernel and self._journal.describe(kind, severity, message, self._kernel)

    def attribute(self, number: int) -> int:
        return DEVICE_ATTRIBUTES.get(number, 0)

    def load(self, image: str, level: int) -> int:
        try:
            modules = [parse(text) for text in split_image(image)]
        except PtxSyntaxError as error:
            refuse(str(error))
        self._journal.modules |= {module: index for index, module in enumerate(modules)}
        if "\0" in image and _OUTLINED in image:
            self._serves_program = True
        self._images.append(Image(modules, self._memory))
        return len(self._images)

    def symbol(self, image: int, name: str) -> tuple[int, int]:
        loaded = self._images[image - 1]
        for module, definition in loaded.find(name):
            if isinstance(definition, Variable) and definition.space in ("global", "const"):
                address = to_generic(loaded.address(module, definition))
                return address, self._memory.pages[address >> PAGE_BITS].size
        raise KeyError(name)

    def kernel_attribute(self, image: int, kernel: str, number: int) -> int:
        self._find_kernel(image, kernel)
        return KERNEL_ATTRIBUTES.get(number, 0)

    def set_stack(self, size: int) -> None:
        """Its stacks have no limit."""

    def allocate(self, size: int) -> int:
        return self._memory.allocate(_ALLOCATION, "global", size, 256).base

    def free(self, address: int) -> None:
        if not self._memory.free(address, _ALLOCATION):
            raise Stopped(Ending.FAULT, _INVALID_VALUE)

    def write(self, address: int, data: bytes) -> None:
        if data:
            segment = self._find_segment(address, len(data))
            segment.write(address - segment.base, data)

    def read(self, address: int, size: int) -> bytes:
        if not size:
            return b""
        running.journal = self._journal
        segment = self._find_segment(address, size)
        return segment.read(address - segment.base, size, self._serves_program)

    def launch(
        self,
        image: int,
        kernel: str,
        grid: Dimensions,
        block: Dimensions,
        shared: int,
        arguments: Sequence[bytes],
    ) -> bytes:
        loaded, trace = self._images[image - 1], self.trace if self._traces else None
        try:
            module, function = self._find_kernel(image, kernel)
        except KeyError:
            refuse(f"there is no kernel {kernel}")
        values = _fit_arguments(function, arguments)
        if not all(grid + block) or block[0] * block[1] * block[2] > DEVICE_ATTRIBUTES[1]:
            raise Stopped(Ending.FAULT, _INVALID_VALUE)
        running.journal, self._kernel = self._journal, Site(module, kernel, function.start)
        converges, redundant = _architecture(module) < 70, "__nvptx_uni" in module.text
        linked = self._linked.setdefault(loaded, {})
        run = Grid(
            self._journal, self._memory, loaded, linked, grid, block, shared, converges, redundant, trace
        )
        try:
            code = run.function_at(loaded.address(module, function))
            assert isinstance(code, Linked)
            Scheduler(run, code, values, self._budget).run()
        except Stopped as stop:
            raise Stopped(stop.ending, stop.detail, bytes(run.output)) from None
        except (*MALFORMED, *NOT_PLAIN, ArithmeticError, MemoryError, RecursionError) as error:
            # PTX is checked only as far as running it needs, so what a JIT would refuse can end up here.
            raise CannotJudge(f"the interpreter cannot follow this PTX ({error!r})") from error
        return bytes(run.output)

    def _find_kernel(self, image: int, name: str) -> tuple[Module, Function]:
        for module, definition in self._images[image - 1].find(name):
            if isinstance(definition, Function) and definition.is_kernel:
                return module, definition
        raise KeyError(name)

    def _find_segment(self, address: int, size: int) -> Segment:
        segment = self._memory.pages.get(address >> PAGE_BITS)
        if not segment or not 0 <= address - segment.base <= segment.size - size:
            raise Stopped(Ending.FAULT, _INVALID_VALUE)
        return segment


def _fit_arguments(kernel: Function, arguments: Sequence[bytes]) -> list[int]:
    if [len(argument) for argument in arguments] != [parameter.size for parameter in kernel.parameters]:
        raise Stopped(Ending.FAULT, _INVALID_VALUE)
    return [int.from_bytes(argument, "little") for argument in arguments]


def _architecture(module: Module) -> int:
    for _, _, node in module.statements:
        if (
            isinstance(node, Directive)
            and node.name == "target"
            and (found := re.search(r"\d{1,3}", node.arguments))
        ):
            return int(found[0])
    return 0
