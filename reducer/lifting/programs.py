"""Makes a stand-alone kernel of a plain C program's `main`."""

from collections.abc import Iterator, Sequence

from interestingness.core.case import Case
from interestingness.ptx.launch import parse_launch, with_launch
from interestingness.ptx.merge import merge
from reducer.lifting.calls import call_through_pointers
from reducer.lifting.endings import OUT, store_endings, store_printing
from reducer.lifting.kernel import KernelPlan, Pointer, as_case, make_kernel

_ARGUMENTS = "%arguments"
_STOCK_LAUNCH = "__main<<<1, 1>>>(u32[1] = 255, u32 = 1, u32[4] = 0)"


def lift_program(own: Sequence[str], libraries: Sequence[str]) -> Iterator[Case]:
    """The last variant is the whole image as it is, with crt0 and the C library."""
    text, size = store_printing(store_endings(merge(own, ["main"])), 4)
    buffers = {OUT: bytes(size), _ARGUMENTS: bytes(16)}
    plan = KernelPlan("main", (1, Pointer(_ARGUMENTS)), buffers, result=Pointer(OUT))
    yield make_kernel([text, *libraries], plan)
    yield make_kernel([call_through_pointers(text), *libraries], plan)
    yield as_case(with_launch(merge([*own, *libraries], ["__main"]), parse_launch(_STOCK_LAUNCH)))
