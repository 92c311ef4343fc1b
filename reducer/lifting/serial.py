"""Takes libgomp out of an OpenMP region, by doing what it would do for one team of one thread."""

import re

from interestingness.ptx.merge import merge
from interestingness.ptx.parser import parse
from reducer.lifting.calls import CallSite, replace_calls

_ANSWERS = {
    1: re.compile(r"omp_get_(num_teams|num_threads|max_threads|thread_limit|team_size)_?|GOMP_single_start"),
    0: re.compile(
        r"omp_(get_(team_num|thread_num|device_num)|is_initial_device|in_parallel)_?"
        r"|GOMP_(teams|barrier|taskwait|taskyield|(atomic|critical|critical_name|ordered|taskgroup)_(start|end))"
        r"|GOMP_loop_\w*(_next|end|end_nowait)"
    ),
}
_LOOP_START = re.compile(r"GOMP_loop_(?!ull_|doacross_)\w*(static|dynamic|guided|runtime)_start")


def serialise(text: str, root: str) -> str | None:
    """None if the region needs more of libgomp than can be left out."""
    text = merge([replace_calls(text, _expand)], [root])
    left = (function.name for function in parse(text).functions if function.body is None)
    return None if any(name.startswith("GOMP_") for name in left) else text


def _expand(site: CallSite) -> str | None:
    if site.callee == "GOMP_teams4":
        return site.giving(site.arguments[3])  # True for the first team alone.
    if site.callee == "GOMP_parallel":
        body, data = site.symbol_in(0), site.arguments[1]
        return body and f"{{\n.param .u64 %data;\nst.param.u64 [%data], {data};\ncall {body}, (%data);\n}}"
    if _LOOP_START.fullmatch(site.callee) and site.result:
        return _take_whole_loop(site)
    answer = next((value for value, names in _ANSWERS.items() if names.fullmatch(site.callee)), None)
    return None if answer is None else site.giving(answer)


def _take_whole_loop(site: CallSite) -> str:
    assert site.result
    start, end, step, *_, first, last = site.arguments
    return f"""{{
.reg .pred %rises, %has_work;
.reg .s64 %span;
st.u64 [{first}], {start};
st.u64 [{last}], {end};
sub.s64 %span, {end}, {start};
setp.gt.s64 %rises, {step}, 0;
@!%rises neg.s64 %span, %span;
setp.gt.s64 %has_work, %span, 0;
selp.u32 {site.result[1]}, 1, 0, %has_work;
}}"""
