"""Makes a bare kernel of one function of a program.

Code anywhere in the program may use a buffer's name, such as `%out`, as a register that holds its address.
"""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from interestingness.core.case import Case, Language
from interestingness.core.machine import Dimensions
from interestingness.ptx.launch import Argument, Launch, with_launch
from interestingness.ptx.merge import merge
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import Address, Function, Instruction, Name
from reducer.engine.edit import Change, apply

ONE: Dimensions = (1, 1, 1)
STACKS = "%stacks"
"""The address of the soft stacks, which follow one another."""

_STACK_SIZE, _ALL_STACKS = 128 << 10, 64 << 20
_WARP_WIDE = re.compile(r"%laneid|\b(?:shfl|vote|bar\.warp)\.")


@dataclass(frozen=True)
class Pointer:
    base: str
    offset: int = 0

    def __str__(self) -> str:
        return str(self.as_operand())

    def as_operand(self) -> Address:
        return Address(self.base, self.offset)

    def plus(self, offset: int) -> "Pointer":
        return Pointer(self.base, self.offset + offset)

    def into(self, register: object) -> str:
        if self.offset:
            return f"add.u64 {register}, {self.base}, {self.offset};"
        return f"mov.u64 {register}, {self.base};"


@dataclass(frozen=True)
class Stored:
    """The value that lies at a place.  The JIT cannot fold it."""

    place: Pointer


@dataclass(frozen=True)
class KernelPlan:
    root: str
    """The function whose body becomes the kernel's."""
    inputs: Sequence[Pointer | Stored | int]
    """What each of its parameters gets."""
    buffers: Mapping[str, bytes]
    """Those that no code names are left out."""
    result: Pointer | None = None
    grid: Dimensions = ONE
    block: Dimensions | None = None
    """None is one thread, or one warp where the code counts on all its lanes."""
    shared: int = 0
    setup: Sequence[str] = ()
    """Code that one thread of each block runs before any other begins."""
    teardown: Sequence[str] = ()
    """Code that one thread of each block runs when all have returned."""
    has_rows: bool = False
    """Whether each block has its own equal share of each buffer."""


def as_case(text: str) -> Case:
    return Case("reduced.ptx", text, Language.PTX)


def count_lanes(text: str) -> int:
    return 32 if _WARP_WIDE.search(text) else 1


def stack_size(warps: int) -> int:
    """libgomp's, unless there are too many."""
    return min(_STACK_SIZE, _ALL_STACKS // warps & ~15)


def make_kernel(modules: Sequence[str], plan: KernelPlan) -> Case:
    text = merge(modules, [plan.root])
    block = plan.block or (count_lanes(text), 1, 1)
    plan = replace(plan, block=block)
    module = parse(text)
    root = module.definitions[plan.root]

    helpers = [
        each for each in module.definitions.values() if each is not root or _count_uses(text, root.name) > 1
    ]
    needs = {each.body_start + 1: _named_in(text[each.body_start : each.end], plan) for each in helpers}
    published = [name for name in plan.buffers if any(name in names for names in needs.values())]
    setup = [f"st.shared.u64 [{_slot(name)}], {name};" for name in published]
    setup += [*plan.setup, *([] if root.is_kernel else _set_up_soft_stack(text, plan))]
    body = _write_body(text, root, setup, plan)

    used = _named_in(body, plan)
    buffers = [name for name in used if name in plan.buffers]
    name = next(each for each in ("k" + "_" * n for n in itertools.count()) if not _count_uses(text, each))
    parameters = ", ".join(f".param .u64 {each}_address" for each in buffers)
    prologue = [line for each in used for line in _fetch_in_kernel(each, plan)]
    openings = [Change(at, at, "".join(map(_fetch_in_helper, names))) for at, names in needs.items()]
    kernel = [f".entry {name} ({parameters})", "{", *prologue, body, "}"]
    whole = "\n".join([apply(text, openings), *_declare(published, plan), *kernel])
    arguments = tuple(Argument("u32", _whole_words(plan.buffers[each]), True) for each in buffers)
    return as_case(
        with_launch(merge([whole], [name]), Launch(name, plan.grid, block, plan.shared, arguments))
    )


def _write_body(text: str, root: Function, setup: list[str], plan: KernelPlan) -> str:
    changes = [Change(0, root.body_start + 1), *_pass_values(root, plan), Change(root.end - 1, len(text))]
    barrier = [] if plan.block == ONE else ["bar.sync 0;"]
    before = [*_on_first_thread(setup, plan), *barrier] if setup else []
    if not plan.teardown:
        return "\n".join([*before, apply(text, changes)])
    for (start, end, _), instruction in root.instructions():
        if instruction.opcode == "ret":
            changes.append(
                Change(start, end, str(Instruction("bra", (), (Name("$done"),), instruction.guard)))
            )
    after = ["$done:", *barrier, *_on_first_thread(plan.teardown, plan), "ret;"]
    return "\n".join([*before, apply(text, changes), *after])


def _pass_values(root: Function, plan: KernelPlan) -> Iterator[Change]:
    inputs = {each.name: value for each, value in zip(root.parameters, plan.inputs, strict=False)}
    results = {each.name for each in root.results}
    for (start, end, _), instruction in root.instructions():
        match instruction:
            case Instruction("ld", ("param", kind), (register, Address(str(name)))) if name in inputs:
                match inputs[name]:
                    case Pointer() as pointer:
                        yield Change(start, end, pointer.into(register))
                    case Stored(place):
                        yield Change(start, end, f"ld.{kind} {register}, {place};")
                    case number:
                        yield Change(start, end, f"mov.{kind} {register}, {number};")
            case Instruction("st", ("param", kind), (Address(str(name)), value)) if name in results:
                yield Change(start, end, f"st.{kind} {plan.result}, {value};" if plan.result else "")


def _count_uses(text: str, name: str) -> int:
    return len(re.findall(rf"(?<![\w$%.]){re.escape(name)}(?![\w$])", text))


def _named_in(code: str, plan: KernelPlan) -> list[str]:
    registers = set(re.findall(r"%\w+", code))
    return [name for name in (*plan.buffers, STACKS) if name in registers]


def _slot(register: str) -> str:
    """The variable behind one of our registers.  No name in C or Fortran starts so."""
    return "$" + register[1:]


def _declare(published: list[str], plan: KernelPlan) -> list[str]:
    return [
        *(f".shared .u64 {_slot(name)};" for name in published),
        f".global .align 16 .u8 {_slot(STACKS)}[{_count_warps(plan) * stack_size(_count_warps(plan))}];",
    ]


def _count_warps(plan: KernelPlan) -> int:
    return math.prod(plan.grid) * (plan.block or ONE)[1]


def _fetch_in_helper(name: str) -> str:
    fetch = (
        f"cvta.global.u64 {name}, {_slot(name)};"
        if name == STACKS
        else f"ld.shared.u64 {name}, [{_slot(name)}];"
    )
    return f"\n.reg .u64 {name};\n{fetch}"


def _fetch_in_kernel(name: str, plan: KernelPlan) -> list[str]:
    if name not in plan.buffers:
        return [_fetch_in_helper(name)]
    lines = [f".reg .u64 {name};", f"ld.param.u64 {name}, [{name}_address];"]
    if plan.has_rows:
        lines += _step_by_block(name, len(plan.buffers[name]) // plan.grid[0])
    return lines


def _step_by_block(register: str, stride: int) -> list[str]:
    step = f"mad.wide.u32 {register}, %block, {stride}, {register};"
    return ["{", ".reg .u32 %block;", "mov.u32 %block, %ctaid.x;", step, "}"]


def _set_up_soft_stack(text: str, plan: KernelPlan) -> list[str]:
    """What the entry of an OpenMP region does for code built with -msoft-stack and -muniform-simt."""
    lines = []
    if "__nvptx_stacks" in text:
        size = stack_size(_count_warps(plan))
        lines += ["{", ".reg .u64 %top;", Pointer(STACKS, size).into("%top")]
        if plan.grid != ONE:
            lines += _step_by_block("%top", size)
        lines += ["st.shared.u64 [__nvptx_stacks], %top;", "}"]
    if "__nvptx_uni" in text:
        lines.append("st.shared.u32 [__nvptx_uni], 0;")
    return lines


def _on_first_thread(code: Sequence[str], plan: KernelPlan) -> list[str]:
    if plan.block == ONE:
        return list(code)
    return [
        "{",
        ".reg .u32 %across, %down;",
        ".reg .pred %waits;",
        "mov.u32 %across, %tid.x;",
        "mov.u32 %down, %tid.y;",
        "or.b32 %across, %across, %down;",
        "setp.ne.u32 %waits, %across, 0;",
        "@%waits bra $others;",
        *code,
        "$others:",
        "}",
    ]


def _whole_words(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
