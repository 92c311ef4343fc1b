"""Links a host program in as little time as the installed linkers allow."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from interestingness.compilers.build import Failed, Status
from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc.driver import Job, Step

_SELDOM_NEEDED = ("-lm", "-lgcc_s", "-lquadmath")
"""Reading their symbols is a third of the cost of a small link."""

_needing_all: set[Words] = set()


def link(job: Job, step: Step) -> None:
    """Do what collect2 would in `step`, without it and without the LTO plug-in."""
    linker = _find_linker()
    if not linker or any(word.startswith("-fuse-ld=") for word in step.words):
        job.run(replace(step, words=(step.words[0], *_drop_plugin(step.words[1:]))))
        return
    full = (linker, *_drop_plugin(step.words[1:]))
    if full not in _needing_all:
        try:
            attempt = Job(job.folder, job.timeout, started=job.started)
            attempt.run(Step(tuple(word for word in full if word not in _SELDOM_NEEDED)))
            return
        except Failed as failure:
            if failure.status is Status.HUNG:
                raise
    job.run(Step(full))
    _needing_all.add(full)


def _drop_plugin(words: Words) -> Iterator[str]:
    for previous, word in zip(("", *words), words, strict=False):
        if previous != "-plugin" and not word.startswith(("-plugin", "--build-id", "-fno-lto")):
            yield word


@cache
def _find_linker() -> str | None:
    return shutil.which("ld.gold") or shutil.which("ld")
