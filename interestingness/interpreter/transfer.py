"""Translates the instructions that move data: mov, ld, st, atom and their like."""

from collections.abc import Callable
from functools import lru_cache

from interestingness.interpreter import access
from interestingness.interpreter.arithmetic import operations
from interestingness.interpreter.formats import FORMATS, SINGLE
from interestingness.interpreter.memory import CONST, SHARED, WINDOW_SIZE, WINDOWS, to_generic
from interestingness.interpreter.mnemonic import Mnemonic, is_float, width
from interestingness.interpreter.operands import Emitter, fetch
from interestingness.interpreter.operation import (
    Operation,
    Spread,
    Unsupported,
    apply,
    extract,
    formula,
    insert,
)
from interestingness.interpreter.scope import Binding
from interestingness.interpreter.special import is_special, read_special
from interestingness.interpreter.threads import Source, Strand
from interestingness.interpreter.values import Registers, Value, in_lane, ones, settle
from interestingness.ptx.syntax import Address, Group, Name, Offset, Operand

Locator = Callable[[Registers, Strand], Value]
_SPACES = tuple(filter(None, WINDOWS))
_HINTS = frozenset({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "weak", "L1", "L2", "noftz"})
_SCOPES = frozenset({"cta", "cluster", "gpu", "sys"})
_STRENGTHS = ("volatile", "relaxed", "acquire", "release", "acq_rel", "mmio")


def _vector_length(mnemonic: Mnemonic) -> int:
    return int(mnemonic.take("v2", "v4", "v8")[1:] or 1)


def move(emit: Emitter, mnemonic: Mnemonic, target: Operand, source: Operand) -> None:
    (kind,) = mnemonic.types
    bits, count = width(kind), _vector_length(mnemonic)
    if count > 1:
        held = [emit.temporary() for _ in range(count)]
        for temporary, element in zip(held, emit.elements(source, count), strict=True):
            emit.move(temporary, emit.source(element, kind))
        for temporary, element in zip(held, emit.elements(target, count), strict=True):
            emit.move(emit.target(element, bits)[0], temporary)
    elif (count := _count_parts(emit, source)) > 1:
        part = bits // count
        sources = [emit.source(element, f"b{part}") for element in emit.elements(source, count)]
        expression = "|".join(f"{name}<<{part * index}" for index, name in enumerate("abcd"[:count]))
        joined = formula(expression, (f"b{part}",) * count, bits, Spread.BITWISE)
        emit.compute(emit.target(target, bits)[0], joined, *sources)
    elif (count := _count_parts(emit, target)) > 1:
        part, whole = bits // count, emit.source(source, kind)
        for index, element in enumerate(emit.elements(target, count)):
            emit.compute(emit.target(element, part)[0], extract(part * index, part), whole)
    else:
        _move_scalar(
            emit, emit.target(emit.elements(target, 1)[0], bits)[0], emit.elements(source, 1)[0], kind
        )


def _count_parts(emit: Emitter, operand: Operand) -> int:
    if isinstance(operand, Group):
        return len(operand.items)
    return emit.bind(operand.name).vector if isinstance(operand, Name) else 1


def _move_scalar(emit: Emitter, target: str, source: Operand, kind: str) -> None:
    name = source.name if isinstance(source, Name) else source.base if isinstance(source, Offset) else ""
    binding = emit.bind(name) if name else None
    if binding and binding.space == "param":
        _copy_to_stack(emit, target, binding, source.offset if isinstance(source, Offset) else 0)
    elif binding and not binding.space and is_special(name) and width(kind) >= 32:

        def step(registers: Registers, strand: Strand) -> None:
            registers[target] = read_special(strand, name)

        emit.add(step)
    else:
        emit.move(target, emit.source(source, kind))


def _copy_to_stack(emit: Emitter, target: str, parameter: Binding, offset: int) -> None:
    """Parameters live among the registers, so one whose address is taken needs a copy in memory."""
    size, home = parameter.bits // 8, f"&{parameter.key}"

    def step(registers: Registers, strand: Strand) -> None:
        value = registers[parameter.key]
        if home not in registers:
            registers[home] = strand.push(parameter.key, size, 16)
            for at in range(size):
                byte = apply(extract(8 * at, 8), strand.lanes, value)
                access.store(
                    strand,
                    apply(_offset(WINDOWS["local"] + at), strand.lanes, registers[home]),
                    1,
                    byte,
                    False,
                )
        registers[target] = apply(_offset(offset), strand.lanes, registers[home])

    emit.is_pure = False
    emit.add(step)


def _offset(offset: int) -> Operation:
    return formula(f"a+{offset}&{ones(64)}", ("b64",), 64, Spread.SUM)


_IN_WINDOW = formula(f"(a+b&{WINDOW_SIZE - 1})+c", ("b64",) * 3, 64, Spread.SUM)
_IN_GLOBAL = formula(f"0 if {SHARED}<=a<{CONST} else a+b&{ones(64)}", ("b64",) * 2, 64, Spread.SUM)
_ANYWHERE = formula(f"a+b&{ones(64)}", ("b64",) * 2, 64, Spread.SUM)


def _locator(emit: Emitter, operand: Operand, space: str, extra: int = 0) -> Locator:
    """What gives the generic address."""
    if not isinstance(operand, Address):
        raise Unsupported
    window, offset = WINDOWS[space], operand.offset + extra
    binding = emit.bind(operand.base) if operand.base else None
    if not binding:
        return lambda *_: window + offset & ones(64)
    if binding.space == "param" or binding.vector > 1 or binding.bits < 32:
        raise Unsupported
    key = binding.key

    def of_variable(registers: Registers, strand: Strand) -> Value:
        return to_generic(in_lane(registers[key], strand.lanes.first)) + offset

    def in_window(registers: Registers, strand: Strand) -> Value:
        base = registers[key]
        if type(base) is int:
            return (base + offset & 0xFFFFFFFF) + window
        return apply(_IN_WINDOW, strand.lanes, base, offset, window)

    def anywhere(registers: Registers, strand: Strand) -> Value:
        base = registers[key]
        if type(base) is int:
            return base + offset
        return apply(_ANYWHERE, strand.lanes, base, offset)

    def in_global(registers: Registers, strand: Strand) -> Value:
        base = registers[key]
        if type(base) is int:
            return 0 if SHARED <= base < CONST else base + offset
        return apply(_IN_GLOBAL, strand.lanes, base, offset)

    if binding.space != "reg":
        return of_variable
    return in_window if window else in_global if space else anywhere


def _parameter(emit: Emitter, operand: Operand, bits: int) -> tuple[Binding, int] | None:
    """The parameter that an address names, and the place of its first bit."""
    if (
        isinstance(operand, Address)
        and operand.base
        and (binding := emit.bind(operand.base)).space == "param"
    ):
        if not 0 <= 8 * operand.offset <= binding.bits - bits:
            raise Unsupported
        return binding, 8 * operand.offset
    return None


def _prepare(emit: Emitter, mnemonic: Mnemonic) -> tuple[str, int, str, bool]:
    """The type, the vector's length, the space, and whether the access synchronises."""
    mnemonic.ignore(_HINTS | _SCOPES)
    strong = bool(mnemonic.take(*_STRENGTHS))
    (kind,) = mnemonic.types
    if not 8 <= width(kind) <= 64:
        raise Unsupported
    return kind, _vector_length(mnemonic), mnemonic.take(*_SPACES), strong


def _check_vector(emit: Emitter, address: Operand, space: str, size: int, count: int) -> None:
    emit.is_pure = False
    emit.address = locate = _locator(emit, address, space)
    if count > 1:
        emit.add(lambda registers, strand: access.check(strand, locate(registers, strand), size * count))


def load(emit: Emitter, mnemonic: Mnemonic, target: Operand, address: Operand) -> None:
    kind, count, space, strong = _prepare(emit, mnemonic)
    bits = width(kind)
    targets = [emit.target(element, bits, may_be_wider=True) for element in emit.elements(target, count)]
    if parameter := _parameter(emit, address, bits * count):
        binding, start = parameter
        for index, (key, room) in enumerate(targets):
            if binding.bits == bits and (room == bits or kind[0] != "s"):
                emit.move(key, binding.key)
            else:
                extended_to = room if kind[0] == "s" else 0
                emit.compute(key, extract(start + index * bits, bits, extended_to), binding.key)
        return
    _check_vector(emit, address, space, bits // 8, count)
    held = [emit.temporary() if count > 1 else key for key, _ in targets]
    for index, key in enumerate(held):
        _emit_load(emit, key, _locator(emit, address, space, index * bits // 8), bits // 8, strong)
    for (key, room), temporary in zip(targets, held, strict=True):
        if kind[0] == "s" and room > bits:
            emit.compute(key, extract(0, bits, room), temporary)
        elif key != temporary:
            emit.move(key, temporary)


def _emit_load(emit: Emitter, key: str, locate: Locator, size: int, strong: bool) -> None:
    read = access.load

    def step(registers: Registers, strand: Strand) -> None:
        registers[key] = read(strand, locate(registers, strand), size, strong)

    emit.add(step)


def store(emit: Emitter, mnemonic: Mnemonic, address: Operand, source: Operand) -> None:
    kind, count, space, strong = _prepare(emit, mnemonic)
    bits, elements = width(kind), emit.elements(source, count)
    sources = [emit.source(element, kind, may_be_wider=True) for element in elements]
    if parameter := _parameter(emit, address, bits * count):
        binding, start = parameter
        emit.changed[binding.key] = binding.bits
        if binding.bits == bits and not isinstance(elements[0], Name):
            emit.move(binding.key, sources[0])
        elif binding.bits == bits and isinstance(elements[0], Name):
            if emit.bind(elements[0].name).bits == bits:
                emit.move(binding.key, sources[0])
            else:
                emit.compute(binding.key, extract(0, bits), sources[0])
        else:
            for index, each in enumerate(sources):
                emit.compute(binding.key, insert(start + index * bits, bits, binding.bits), binding.key, each)
        return
    _check_vector(emit, address, space, bits // 8, count)
    for index, each in enumerate(sources):
        _emit_store(emit, _locator(emit, address, space, index * bits // 8), each, bits // 8, strong)


def _emit_store(emit: Emitter, locate: Locator, source: Source, size: int, strong: bool) -> None:
    write = access.store

    def step(registers: Registers, strand: Strand) -> None:
        value = registers[source] if type(source) is str else source
        write(strand, locate(registers, strand), size, value, strong)

    emit.add(step)


@lru_cache(maxsize=256)
def _atomic_operation(name: str, kind: str, flushes: bool) -> Operation:
    bits = width(kind)
    special = {
        "exch": "b",
        "cas": "a if a^b else c",
        "inc": "0 if a>=b else a+1",
        "dec": "a-1 if 0<a<=b else b",
    }
    if name in special:
        spread = Spread.BITWISE if name == "exch" else Spread.EVERYWHERE
        count = 3 if name == "cas" else 2
        return formula(special[name], (kind,) * count, bits, spread)
    rounded = ("rn", "ftz") if flushes and FORMATS.get(kind) is SINGLE else ("rn",)
    return operations(name, (*rounded, kind) if is_float(kind) else (kind,))[0]


def atomic(emit: Emitter, mnemonic: Mnemonic, *operands: Operand) -> None:
    name = mnemonic.need("add", "and", "or", "xor", "min", "max", "exch", "cas", "inc", "dec")
    kind, count, space, _ = _prepare(emit, mnemonic)
    operation = _atomic_operation(name, kind, space != "shared")
    target, address, *given = operands if mnemonic.opcode == "atom" else (Name("_"), *operands)
    if count > 1 or len(given) != len(operation.sources) - 1:
        raise Unsupported
    key = emit.target(target, width(kind))[0]
    sources = [emit.source(each, kind) for each in given]
    emit.is_pure = False
    emit.address = locate = _locator(emit, address, space)

    def step(registers: Registers, strand: Strand) -> None:
        values = [fetch(registers, each) for each in sources]
        registers[key] = access.update(strand, locate(registers, strand), operation, values, name)

    emit.add(step)


def fence(emit: Emitter, mnemonic: Mnemonic) -> None:
    mnemonic.ignore({"gl", "sc", *_SCOPES, *_STRENGTHS})

    def step(_: Registers, strand: Strand) -> None:
        strand.warp.fenced = strand.warp.polled = True

    emit.is_pure = False
    emit.add(step)


def test_space(emit: Emitter, mnemonic: Mnemonic, target: Operand, address: Operand) -> None:
    window = WINDOWS[mnemonic.need("global", "shared", "local", "const")]
    test = f"0<=a-{window}<{WINDOW_SIZE}" if window else f"not 0<=a-{WINDOWS['shared']}<{2 * WINDOW_SIZE}"
    operation = formula(f"1 if {test} else 0", ("u64",), 1)
    emit.compute(emit.target(target, 1)[0], operation, emit.source(address, "u64"))


def allocate(emit: Emitter, mnemonic: Mnemonic, target: Operand, size: Operand, *_: Operand) -> None:
    (kind,) = mnemonic.types
    key, source = emit.target(target, width(kind))[0], emit.source(size, kind)

    def step(registers: Registers, strand: Strand) -> None:
        sizes = strand.lanes.each(fetch(registers, source))
        registers[key] = strand.push("an alloca", max(settle(each, "a size") for each in sizes), 16)

    emit.is_pure = False
    emit.add(step)


def save_stack(emit: Emitter, mnemonic: Mnemonic, target: Operand) -> None:
    (kind,) = mnemonic.types
    key = emit.target(target, width(kind))[0]

    def step(registers: Registers, strand: Strand) -> None:
        registers[key] = strand.top

    emit.is_pure = False
    emit.add(step)


def restore_stack(emit: Emitter, mnemonic: Mnemonic, saved: Operand) -> None:
    (kind,) = mnemonic.types
    source = emit.source(saved, kind)

    def step(registers: Registers, strand: Strand) -> None:
        # Lanes that have met again may have saved different tops; none may lose what it still has.
        tops = strand.lanes.each(fetch(registers, source))
        strand.top = min(strand.top, max(settle(each, "the stack pointer") for each in tops))

    emit.is_pure = False
    emit.add(step)


TRANSLATORS: dict[str, Callable[..., None]] = {
    "mov": move,
    "ld": load,
    "ldu": load,
    "st": store,
    "atom": atomic,
    "red": atomic,
    "membar": fence,
    "fence": fence,
    "isspacep": test_space,
    "alloca": allocate,
    "stacksave": save_stack,
    "stackrestore": restore_stack,
}
