from interestingness.ptx.dataflow import unset_reads
from interestingness.ptx.parser import parse
from interestingness.ptx.poison import initialise_registers
from tests.passes.ptx.support import interpret, kernel

BODY = """.reg .b16 %h<100>; .reg .f64 %wide;
st.u16 [%out], %h7; @%p st.u16 [%out+2], 1;
{ .reg .b32 %a; st.u32 [%out+4], %a; }
st.f64 [%out+8], %wide;"""


def test_unset_registers_hold_the_value_and_lines_stay():
    text = kernel(BODY)
    poisoned = initialise_registers(text, 0x01020305)
    assert not unset_reads(parse(poisoned))
    assert poisoned.count("\n") == text.count("\n")
    assert interpret(poisoned) == (b"\5\3\1\0" + b"\5\3\2\1" * 3,)


def test_each_module_of_an_image_is_done():
    text = kernel(BODY)
    assert initialise_registers(f"{text}\0{text}\0", 0) == f"{initialise_registers(text, 0)}\0" * 2
