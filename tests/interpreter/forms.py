"""Every form of instruction that the interpreter computes, and kernels that try one on edge values.

In a form, `D:type` is the result and `A:type`, `B:type`, `C:type` and `E:type` are operands.
"""

import itertools
import re
import struct

from interestingness.ptx.launch import Argument, Launch

INTEGERS = [f"{sign}{bits}" for sign in "us" for bits in (16, 32, 64)]
BITS, FLOATS, HALVES = ["b16", "b32", "b64"], ["f32", "f64"], ["f16", "f16x2", "bf16", "bf16x2"]
ROUNDINGS = ["rn", "rz", "rm", "rp"]
RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]
_OPERAND = re.compile(r"\b([A-E]):(\w+)")
_COUNT = 24


def _like(mnemonics, kinds, operands):
    for mnemonic, kind in itertools.product(mnemonics.split(), kinds):
        yield f"{mnemonic}.{kind} " + ", ".join(
            each if ":" in each else f"{each}:{kind}" for each in operands.split()
        )


def _rounded(mnemonics):
    return " ".join(each.replace("R", mode) for each in mnemonics.split() for mode in ROUNDINGS)


def _integer_forms():
    words, long = ["u32", "s32"], ["u32", "s32", "u64", "s64"]
    yield from _like("add sub mul.lo mul.hi min max", INTEGERS, "D A B")
    yield from _like("div rem", INTEGERS, "D A B:nonzero")
    yield from _like("mad.lo mad.hi sad", INTEGERS, "D A B C")
    yield from _like("abs neg", ["s16", "s32", "s64"], "D A")
    yield from _like("add.sat sub.sat min.relu max.relu", ["s32"], "D A B")
    yield from _like("mad.hi.sat mad24.hi.sat", ["s32"], "D A B C")
    yield from _like("mul24.lo mul24.hi", words, "D A B")
    yield from _like("mad24.lo mad24.hi dp4a.u32 dp4a.s32 dp2a.lo.u32 dp2a.hi.s32", words, "D A B C")
    yield from _like("add min max", ["u16x2", "s16x2"], "D A B")
    yield from _like("min.relu max.relu", ["s16x2"], "D A B")
    for kind in ("u16", "s16", "u32", "s32"):
        wide = f"{kind[0]}{2 * int(kind[1:])}"
        yield from _like("mul.wide", [kind], f"D:{wide} A B")
        yield from _like("mad.wide", [kind], f"D:{wide} A B C:{wide}")
    for first, second, kind in itertools.product(["add", "sub"], ["addc", "subc"], long):
        yield f"{first}.cc.{kind} D:{kind}, A:{kind}, B:{kind}; {second}.{kind} D:{kind}, C:{kind}, 0"
        yield (
            f"{first}.cc.{kind} D:{kind}, C:{kind}, E:{kind}; "
            f"{second}.cc.{kind} D:{kind}, A:{kind}, B:{kind}; "
            f"{second}.{kind} D:{kind}, D:{kind}, 0"
        )
    for half, kind in itertools.product(["lo", "hi"], long):
        operands = f"D:{kind}, A:{kind}, B:{kind}"
        yield f"mad.{half}.cc.{kind} {operands}, C:{kind}; madc.hi.{kind} {operands}, E:{kind}"


def _bit_forms():
    long = ["u32", "s32", "u64", "s64"]
    yield from _like("and or xor", [*BITS, "pred"], "D A B")
    yield from _like("not cnot", BITS, "D A")
    yield from _like("shl", BITS, "D A B:u32")
    yield from _like("shr", INTEGERS, "D A B:u32")
    yield from _like("popc clz", BITS[1:], "D:u32 A")
    yield from _like("brev", BITS[1:], "D A")
    yield from _like("bfind bfind.shiftamt", long, "D:u32 A")
    yield from _like("bfe", long, "D C A:small B:small")
    yield from _like("bfi", BITS[1:], "D C E A:small B:small")
    yield from _like("shf.l.wrap shf.r.wrap shf.l.clamp shf.r.clamp prmt", ["b32"], "D A C B")
    yield from _like("prmt.b32", ["f4e", "b4e", "rc8", "ecl", "ecr", "rc16"], "D:b32 A:b32 C:b32 B:b32")
    yield from _like("bmsk.wrap bmsk.clamp", ["b32"], "D A B")
    yield from _like("szext.wrap szext.clamp", ["u32", "s32"], "D A B")
    yield from (f"lop3.b32 D:b32, A:b32, B:b32, C:b32, {table}" for table in (0x1E, 0x96, 0xCA, 0x47))
    yield from _like("selp", ["b16", "u32", "f64"], "D A B C:pred")
    yield from ("slct.u32.s32 D:u32, A:u32, C:u32, B:s32", "slct.u64.f32 D:u64, A:u64, C:u64, B:f32")
    yield "mov.b64 D:b64, {A:b32, B:b32}"
    yield "mov.b32 {_, D:b16}, A:b32"


def _comparison_forms():
    unordered = [*(f"{each}u" for each in RELATIONS), "num", "nan"]
    yield from _like(" ".join(f"setp.{each}" for each in RELATIONS), INTEGERS, "D:pred A B")
    yield from _like("setp.lo setp.ls setp.hi setp.hs", ["u32"], "D:pred A B")
    yield from _like(
        " ".join(f"setp.{each}" for each in RELATIONS + unordered), [*FLOATS, "f16"], "D:pred A B"
    )
    yield from _like("setp.lt.ftz setp.eq.ftz", ["f32"], "D:pred A B")
    yield from _like("set.le.u32 set.gt.f32 set.ne.s32", ["u16", "s32", "u64", "f32", "f64"], "D:b32 A B")
    yield from _like("set.lt.f16x2 set.geu.u32", ["f16x2"], "D:b32 A B")
    yield "set.lt.xor.u32.s32 D:u32, A:s32, B:s32, !C:pred"
    yield from (f"setp.lt.{logic}.s32 E:pred|D:pred, A:s32, B:s32, C:pred" for logic in ("and", "or", "xor"))
    tests = ("finite", "infinite", "number", "notanumber", "normal", "subnormal")
    yield from _like(" ".join(f"testp.{each}" for each in tests), FLOATS, "D:pred A")


def _float_forms():
    yield from _like(_rounded("add.R sub.R mul.R div.R") + " add sub mul min max copysign", FLOATS, "D A B")
    yield from _like(_rounded("fma.R"), FLOATS, "D A B C")
    yield from _like(_rounded("sqrt.R rcp.R") + " abs neg", FLOATS, "D A")
    yield from _like("add.ftz add.sat mul.ftz mul.rz.ftz.sat div.rn.ftz min.ftz max.NaN", ["f32"], "D A B")
    yield from _like("min.xorsign.abs max.xorsign.abs", ["f32"], "D A B")
    yield from _like("fma.rn.ftz fma.rn.sat mad.rn", ["f32"], "D A B C")
    yield from _like("abs.ftz neg.ftz sqrt.rn.ftz", ["f32"], "D A")
    yield from _like("add.rn sub.rn mul.rn min max", HALVES, "D A B")
    yield from _like("add.sat mul.ftz", ["f16"], "D A B")
    yield from _like("fma.rn fma.rn.relu", HALVES, "D A B C")
    yield from _like("abs neg", HALVES, "D A")


def _conversion_forms():
    integers = ["u8", "s8", *INTEGERS]
    for target, source in itertools.product(integers, repeat=2):
        yield f"cvt.{target}.{source} D:{target}, A:{source}"
    for target, source in (("u8", "s32"), ("s8", "u32"), ("u32", "s32"), ("s32", "u64"), ("s16", "s64")):
        yield f"cvt.sat.{target}.{source} D:{target}, A:{source}"
    yield from ("cvt.s8.s32 D:s32, A:s32", "cvt.s32.s8 D:s32, A:u32", "cvt.u16.s8 D:u32, A:u32")
    for real, integer, mode in itertools.product([*FLOATS, "f16"], integers[1:], ROUNDINGS):
        yield f"cvt.{mode}i.{integer}.{real} D:{integer}, A:{real}"
        yield f"cvt.{mode}.{real}.{integer} D:{real}, A:{integer}"
    for mode in ROUNDINGS:
        yield from (f"cvt.{mode}i.{kind}.{kind} D:{kind}, A:{kind}" for kind in (*FLOATS, "f16"))
        for target, source in (("f32", "f64"), ("f16", "f32"), ("f16", "f64"), ("bf16", "f32")):
            yield f"cvt.{mode}.{target}.{source} D:{target}, A:{source}"
    for target, source in (("f64", "f32"), ("f32", "f16"), ("f64", "f16"), ("f32", "bf16")):
        yield f"cvt.{target}.{source} D:{target}, A:{source}"
    yield from _like("cvt.sat.f32 cvt.ftz.f32 cvt.rpi.ftz.s32", ["f32"], "D:b32 A")
    yield from _like("cvt.rn.f16x2 cvt.rz.relu.bf16x2 cvt.rn.satfinite.f16x2", ["f32"], "D:b32 A B")


def _video_forms():
    for opcode, kinds in itertools.product(
        ["vadd", "vsub", "vabsdiff", "vmin", "vmax"], ["u32.u32.u32", "s32.s32.s32", "s32.u32.s32"]
    ):
        yield f"{opcode}.{kinds}.add D:u32, A:u32, B:u32, C:u32"
        yield f"{opcode}.{kinds} D:u32, A:u32.b1, B:u32.h1"
        if kinds.startswith("s"):
            yield f"{opcode}.{kinds}.sat D:u32, A:u32, B:u32"
    for opcode, kind, mode in itertools.product(["vshl", "vshr"], ["u32", "s32"], ["clamp", "wrap"]):
        yield f"{opcode}.{kind}.{kind}.u32.{mode}.add D:u32, A:u32, B:u32, C:u32"
    yield from ("vset.s32.u32.lt D:u32, A:u32, B:u32", "vset.u32.u32.eq.add D:u32, A:u32.b0, B:u32.b3, C:u32")


def _collective_forms():
    for mode in ("up", "down", "bfly", "idx"):
        yield f"shfl.sync.{mode}.b32 D:b32, C:b32, B:b32, E:b32, -1"
        yield f"shfl.sync.{mode}.b32 A:b32|D:pred, C:b32, B:b32, 0x181f, -1"
    yield from (f"vote.sync.{mode}.pred D:pred, B:pred, -1" for mode in ("all", "any", "uni"))
    yield from ("vote.sync.ballot.b32 D:b32, !B:pred, -1", "match.any.sync.b32 D:b32, B:b32, -1")
    yield "match.all.sync.b64 D:b32, A:b64, -1"
    yield from (
        f"redux.sync.{each} D:b32, C:b32, -1" for each in ("add.s32", "min.s32", "max.u32", "xor.b32")
    )
    yield from ("bar.red.popc.u32 D:u32, 0, B:pred", "bar.red.or.pred D:pred, 1, !B:pred")
    atomics = (
        "add.u32 add.u64 add.f32 add.f64 inc.u32 dec.u32 min.s32 max.u64 and.b32 xor.b64 exch.b32 cas.b32"
    )
    for each in atomics.split():
        kind = each[-3:]
        yield (
            f"st.global.{kind} [%out], A:{kind}; atom.global.{each} D:{kind}, [%out], B:{kind}"
            f"{f', C:{kind}' * ('cas' in each)}; ld.global.{kind} D:{kind}, [%out]"
        )


FORMS = [
    *_integer_forms(),
    *_bit_forms(),
    *_comparison_forms(),
    *_float_forms(),
    *_conversion_forms(),
    *_video_forms(),
    *_collective_forms(),
]


def _bits(kind):
    if kind == "pred":
        return 1
    return 32 if kind.endswith("x2") or kind == "small" else max(16, int(re.sub(r"\D", "", kind)))


def _float_edges(exponent, fraction):
    one, infinity = (1 << exponent - 1) - 1 << fraction, (1 << exponent) - 1 << fraction
    step, sign = 1 << fraction, 1 << exponent + fraction
    powers = [min(one + power * step, infinity - 2) for power in (15, 31, 63)]
    sizes = [0, 1, step - 1, step, one - step, one - 1, one, one + 1, one + step // 2, one + step + step // 4]
    sizes += [one - 2 * step + step // 3, *powers, infinity - 1, infinity, infinity + step // 2 + 5]
    return sizes + [sign | sizes[index] for index in (0, 1, 6, 8, 10, 12, 15)]


def edges(kind):
    shapes = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
    if kind in shapes:
        return _float_edges(*shapes[kind])
    if kind[:-2] in shapes:
        halves = _float_edges(*shapes[kind[:-2]])
        return [low | high << 16 for low, high in zip(halves, halves[5:] + halves[:5], strict=True)]
    if kind == "small":
        return [*range(10), 15, 16, 17, 24, 30, 31, 32, 33, 48, 63, 64, 65, 128, 255]
    mask = (1 << _bits(kind)) - 1
    values = [0, 1, 2, 3, 7, 16, 31, 32, 33, 64, 0x7F, 0x80, 0xFF, 0x8000, 0x7FFFFF, 0x1000001, 0x80007FFF]
    values += [
        mask >> 1,
        mask // 2 + 1,
        mask // 2 + 2,
        mask - 1,
        mask,
        0x9E3779B97F4A7C15,
        0x0123456789ABCDEF,
    ]
    return [value & mask for value in values]


def rows(form):
    """The operands of each thread: all pairs of A and B, with C and E changing along."""
    kinds = dict(_OPERAND.findall(form))
    choices = [
        [each or 5 for each in edges(kinds["A"])]
        if kinds.get(name) == "nonzero"
        else edges(kinds.get(name, "u32"))
        for name in "ABCE"
    ]
    pairs = itertools.product(range(_COUNT), repeat=2)
    if "B" not in kinds and "C" not in kinds:
        pairs = ((index % _COUNT, 0) for index in range(32))
    return [
        tuple(
            values[index % _COUNT]
            for values, index in zip(choices, (i, j, 5 * i + 7 * j, i + 11 * j), strict=True)
        )
        for i, j in pairs
    ]


def kernel(form, operands):
    """A kernel and its launch, with a thread and a 64-bit result for each row of operands."""
    kinds = dict(_OPERAND.findall(form))
    lines = []
    for name, kind in kinds.items():
        bits = _bits(kinds["A"] if kind == "nonzero" else kind)
        lines.append(f".reg .{'pred' if bits == 1 else f'b{bits}'} %{name};")
        if name != "D":
            place = f"[%in+{8 * 'ABCE'.index(name)}]"
            lines.append(
                f"ld.global.u32 %t, {place}; setp.ne.u32 %{name}, %t, 0;"
                if bits == 1
                else f"ld.global.b{bits} %{name}, {place};"
            )
    bits = _bits(kinds["D"])
    store = (
        "selp.u32 %t, 1, 0, %D; st.global.u32 [%out], %t;" if bits == 1 else f"st.global.b{bits} [%out], %D;"
    )
    body = "\n".join([*lines, _OPERAND.sub(r"%\1", form) + ";", store])
    text = f""".version 8.1
.target sm_90
.address_size 64
.visible .entry k(.param .u64 in, .param .u64 out) {{
.reg .b64 %in, %out; .reg .b32 %t;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %t, %tid.x;
mad.wide.u32 %in, %t, 32, %in; mad.wide.u32 %out, %t, 8, %out;
{body}
ret;
}}
"""
    data = b"".join(struct.pack("<4Q", *row, *[0] * (4 - len(row))) for row in operands)
    buffers = (Argument("u64", data, True), Argument("u64", bytes(8 * len(operands)), True))
    return text, Launch("k", (1, 1, 1), (len(operands), 1, 1), 0, buffers)


def results(outcome):
    return [value for (value,) in struct.iter_unpack("<Q", outcome.buffers[1])]
