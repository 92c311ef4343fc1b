"""The tables that hand a PTX image to libgomp, as assembly for the host.

Their layout changes between releases, so we do not know it.  We keep the C that this release's mkoffload
wrote for one image, and put another image's rows into it.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc.driver import Job
from interestingness.core import scratch, text
from interestingness.core.questions import QUESTION_TIMEOUT
from interestingness.ptx.syntax import split_image

_MAPPING = re.compile(r"^//:(\w+) (.*)\n", re.M)
_ARRAYS = {"VAR_MAP": "var_mappings", "FUNC_MAP": "func_mappings"}
_FIRST_STRING, _LAST_STRING_END = "static const char ptx_code_0[]", '";\n\n'


@dataclass(frozen=True)
class Template:
    source: str
    """What mkoffload wrote, less the strings of PTX."""
    driver: Words


def learn(source: str, image: str, driver: Words) -> Template | None:
    """None unless our rows for `image` give back just what mkoffload wrote for it."""
    head, _, rest = source.partition(_FIRST_STRING)
    template = head + rest.rpartition(_LAST_STRING_END)[2]
    if not rest or not can_describe(image):
        return None
    is_same = text.squeeze(_fill(template, image, "sizeof (ptx_code_{})")) == text.squeeze(template)
    has_arrays = all(f" {name}[] = " in template for name in ("ptx_objs", *_ARRAYS.values()))
    return Template(template, driver) if is_same and has_arrays else None


def can_describe(image: str) -> bool:
    """For other kinds of mapping, such as `indirect` functions, mkoffload adds PTX of its own."""
    return all(kind in _ARRAYS for kind, _ in _list_mappings(image))


def drop_mappings(image: str) -> str:
    """mkoffload takes its own lines out, and line numbers are those of what the driver gets."""
    return "\0".join(_MAPPING.sub("", each) if "//:" in each else each for each in image.split("\0"))


def write(template: Template, image: str, path: Path) -> None:
    """Write an assembler file that holds the image and registers it."""
    modules = [text.encode(module) + b"\0" for module in split_image(drop_mappings(image))]
    binary = path.with_suffix(".bin")
    binary.write_bytes(b"".join(modules))
    # With the sizes as symbols, most candidates of a reduction have the same C.
    declarations = "".join(
        f"extern const char ptx_code_{n}[], ptx_size_{n}[];\n" for n in range(len(modules))
    )
    source = declarations + _fill(template.source, image, "(__SIZE_TYPE__) ptx_size_{}")
    lines = [_compile(source, template.driver), ".data", f'.Limage: .incbin "{binary.name}"']
    offset = 0
    for number, module in enumerate(modules):
        lines += [f".set ptx_code_{number}, .Limage + {offset}", f".set ptx_size_{number}, {len(module)}"]
        offset += len(module)
    text.write(path, "\n".join([*lines, ""]))


def _list_mappings(image: str) -> list[tuple[str, str]]:
    return [found for module in split_image(image) if "//:" in module for found in _MAPPING.findall(module)]


def _fill(template: str, image: str, size: str) -> str:
    arrays: dict[str, list[str]] = {name: [] for name in _ARRAYS.values()}
    for kind, row in _list_mappings(image):
        arrays[_ARRAYS[kind]].append(f"{{{row}}}" if kind == "FUNC_MAP" else row)
    arrays["ptx_objs"] = [f"{{ptx_code_{n}, {size.format(n)}}}" for n in range(len(split_image(image)))]

    def replace(found: re.Match[str]) -> str:
        return f"{found[1]}[] = {{{', '.join(arrays[found[1]])}\n}};"

    return re.sub(rf"\b({'|'.join(arrays)})\[\] = \{{.*?\n\}};", replace, template, flags=re.S)


@lru_cache(maxsize=256)
def _compile(source: str, driver: Words) -> str:
    with scratch.folder() as folder:
        job = Job(folder, QUESTION_TIMEOUT)
        text.write(folder / "tables.c", source)
        job.run(*job.plan([*driver, "-xc", "-w", "-fPIC", "-S", "tables.c"]))
        return job.read("tables.s")
