"""Takes libgomp out of an OpenMP region, by doing what it would do for one team of one thread."""

import re

from interestingness.ptx.merge import merge
from interestingness.ptx.parser import parse
from reducer.lifting.calls import CallSite, replace_calls

_ANSWERS = {
    1: re.compile(r"omp_get_(num_teams|num_threads|max_threads|thread_limit|team_size)_?|GOMP_single_start"),
    0: re.compile(
        r"omp_(get_(team_num|thread_num|device_num)|is_initial_device|in_parallel)_?"
        r"|GOMP_(teams|barrier|taskwait|taskyield|(atomic|critical|critical_name|taskgroup)_(start|end))"
    ),
}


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
    answer = next((value for value, names in _ANSWERS.items() if names.fullmatch(site.callee)), None)
    return None if answer is None else site.giving(answer)
