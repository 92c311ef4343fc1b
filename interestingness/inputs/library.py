"""Asks a test suite's own .exp files what a keyword means, so that no list here follows GCC's releases.

They run in a safe Tcl interpreter, which starts no program and sees only the suite and a scratch folder.
A test's words reach it as data.  Where the library needs something from outside, such as a probe built,
Tcl writes its request down and ends; it is started again with every answer so far.
"""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from interestingness.core import process, scratch, text
from interestingness.core.questions import QUESTION_TIMEOUT
from interestingness.dejagnu import tcl

_KEYWORDS = "target-supports.exp"
_LIBRARIES = (_KEYWORDS, "target-supports-dg.exp", "file-format.exp")
_MOST_REQUESTS = 40
_UTF8 = {"LC_ALL": "C.UTF-8"}

_SCRIPT = r"""
proc slurp {name} { set file [open $name]; set text [read $file]; close $file; return $text }
proc finish {args} { set file [open .said w]; puts $file $args; close $file; exit }
lassign [slurp .question] root libraries scripts triplet tool action premises question answers

proc request {args} {
    if {![llength $::answers]} { finish request {*}$args }
    set ::answers [lassign $::answers answer]
    return $answer
}
proc open_file {name {mode r}} {
    set is_scratch [regexp {^(\./)?\w[\w.+-]*$} $name]
    set is_in_suite [expr {[string first $::root/ $name] == 0 && ".." ni [file split $name]}]
    if {!$is_scratch && !($is_in_suite && $mode eq "r")} { finish unknown $name }
    set channel [open $name $mode]
    interp transfer {} $channel suite
    return $channel
}
proc ask_file {what args} {
    if {$what eq "delete"} { return }
    if {$what ni {exists tail rootname dirname extension join}} { finish unknown "file $what" }
    return [file $what {*}$args]
}

interp create -safe suite
foreach {name command} {open open_file file ask_file request request unknown {finish unknown}} {
    interp alias suite $name {} {*}$command
}
foreach {name value} [list srcdir $root target_triplet $triplet tool $tool action $action] {
    suite eval [list set $name $value]
}
suite eval {
    lassign [split $target_triplet -] target_cpu target_vendor target_os
    set target_alias $target_triplet
    foreach name {verbose load_lib load_file get_multilibs remote_file unresolved getenv dg-process-target} {
        proc $name {args} {}
    }
    proc pid {} { return 0 }
    proc is_remote {args} { return 0 }
    proc istarget {pattern} { string match $pattern $::target_triplet }
    proc isnative {} { expr {![istarget nvptx*]} }
    proc target_info {what args} { if {$what eq "exists"} { return 0 } }
    proc board_info {board what args} { target_info $what }
    proc remote_load {board program args} { list [request run $program] "" }
    proc check_conditional_xfail {words} {
        lassign $words why targets wanted unwanted
        request flags-match $wanted $unwanted
    }
}
foreach name $libraries { suite eval [slurp $name] }
# The scripts that run tests define keywords too; only their procedures are taken.
foreach name $scripts {
    set command ""
    foreach line [split [slurp $name] \n] {
        append command $line \n
        if {[info complete $command]} {
            if {[string match "proc *" $command]} { suite eval $command }
            set command ""
        }
    }
}
foreach {keyword answer} $premises {
    suite eval [list proc check_effective_target_$keyword {} "return $answer"]
}
suite eval {
    foreach name [list target_compile ${tool}_target_compile libgomp_target_compile] {
        proc $name {source output type options} {
            set flags ""
            foreach option $options {
                if {[regexp {^additional_flags=(.*)} $option -> more]} { append flags " " $more }
            }
            request compile $source $output $type $flags
        }
    }
    proc ${tool}_load {program args} { remote_load target $program }
    proc current_compiler_flags {} { request flags }
    proc find-dg-do-what {} { list $::action "" P }
    proc is-supported {directive args} {
        set name test
        set dg-do-what [find-dg-do-what]
        $directive 0 {*}$args
        expr {[lindex ${dg-do-what} 1] ne "N"}
    }
    set compiler_flags ""
}
if {[catch {suite eval [list {*}$question]} answer]} { finish unknown $answer }
finish answer $answer
"""

Serve = Callable[[Sequence[str], Path], str | None]
"""Answers a request, given the folder that holds the library's files.  None if it cannot."""


@dataclass(frozen=True)
class Library:
    root: Path
    """gcc/testsuite"""
    scripts: tuple[Path, ...]
    """Further .exp files whose procedures the test can use."""


@dataclass(frozen=True)
class Question:
    words: tuple[str, ...]
    """A Tcl command."""
    triplet: str
    tool: str
    action: str
    premises: tuple[tuple[str, bool], ...]
    """Keywords whose answers are given."""


@cache
def find_library(folder: Path) -> Library | None:
    """That of the suite, or of the GCC source tree, in which `folder` lies."""
    scripts: list[Path] = []
    for place in (folder, *folder.parents):
        for root in (place, place / "gcc/testsuite"):
            if os.path.isfile(root / "lib" / _KEYWORDS):
                return Library(root.resolve(), tuple(reversed(scripts)))
        if "testsuite" in place.parts:
            scripts += filter(os.path.isfile, [*sorted(place.glob("*.exp")), place / "lib/libgomp.exp"])
    return None


def find_library_of_compiler(program: str) -> Library | None:
    """That of the sources from which a compiler in its build tree was made."""
    makefile = Path(program).with_name("Makefile")
    sources = re.search(r"^srcdir = (.+)", text.read(makefile), re.M) if os.path.isfile(makefile) else None
    return find_library((makefile.parent / sources[1]).resolve()) if sources else None


@cache
def find_tclsh() -> str | None:
    return next(filter(shutil.which, ("tclsh", "tclsh8.6", "tclsh9.0")), None)


def ask(library: Library, question: Question, serve: Serve) -> str | None:
    """What the command returns.  None if the library lacks it, or if it needs what we cannot give."""
    tclsh = find_tclsh()
    if tclsh is None:
        return None
    libraries = filter(os.path.isfile, (library.root / "lib" / name for name in _LIBRARIES))
    premises = [word for keyword, holds in question.premises for word in (keyword, str(int(holds)))]
    fields = (
        str(library.root),
        tcl.join(tuple(map(str, libraries))),
        tcl.join(tuple(map(str, library.scripts))),
        question.triplet,
        question.tool,
        question.action,
        tcl.join(tuple(premises)),
        tcl.join(question.words),
    )
    answers: list[str] = []
    with scratch.folder() as folder:
        text.write(folder / ".ask.tcl", _SCRIPT)
        for _ in range(_MOST_REQUESTS):
            text.write(folder / ".question", tcl.join((*fields, tcl.join(tuple(answers)))))
            finished = process.run([tclsh, ".ask.tcl"], folder, QUESTION_TIMEOUT, environment=_UTF8)
            if not finished.succeeded:
                return None
            kind, *said = tcl.words(text.read(folder / ".said"))
            if kind == "answer":
                return said[0]
            answer = serve(said, folder) if kind == "request" else None
            if answer is None:
                return None
            answers.append(answer)
    return None
