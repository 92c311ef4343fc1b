"""Whether a program can touch files or other processes, by the functions that it takes from libraries."""

import ctypes
import re
from pathlib import Path

from interestingness.core import process, text

_NM_SECONDS = 60
_OF_THE_C_LIBRARY = ctypes.CDLL("libm.so.6")
"""Looking a name up here searches libc too."""
_OF_GCCS_LIBRARIES = re.compile(
    r"GOMP_|GOACC_|omp_|acc_|_gfortran_|_Unwind_|_ITM_|_GLOBAL_OFFSET_TABLE_|__\w"
    r"|_Z(?:T[VIST])?(?:N?K?(?:S[abdiost]|9__gnu_cxx|10__cxxabi)|n[aw]|d[al]|[a-z]$)"
)
_REACHING = re.compile(
    r"""_{0,2}(?:(?:f|fre|p|dl|dlm|shm_|sem_|mq_)?open(?:at|pty|_by_handle_at)?|creat|setmntent
      | mk(?:dir|nod|fifo|dtemp|o?stemps?)(?:at)? | (?:shm_|sem_|mq_|un|sym|_?un)*link(?:at)?
      | remove | rename(?:at2?)? | rmdir | truncate | [fl]?ch(?:mod|own)(?:at)? | [fl]?utime(?:n?s)?(?:at)?
      | [fl]?(?:set|remove)xattr | system | wordexp | f?exec[lv]\w* | posix_spawnp? | v?fork | clone | daemon
      | t?g?kill(?:pg)? | sigqueue | pidfd_\w+ | ptrace | process_vm_writev | prlimit | setpriority
      | socket | getaddrinfo | gethostby\w+ | v?syslog(?:_chk)? | (?:shm|sem|msg)(?:get|ctl)
      | syscall | dlv?sym | ioctl | u?mount2? | reboot | swapo(?:n|ff)
      | set(?:hostname|timeofday) | clock_settime
      )(?:64)?(?:_2)?
    | _gfortran_(?:st_open|execute_command_line|system(?!_clock)|unlink|rename|link|symlnk|chmod|kill)\w*
    | _Z\w*(?:fstream|filebuf|filesystem|basic_file)\w*""",
    re.X,
)


def find_reach(binary: Path) -> str | None:
    """A function of a program or an object file that may do so.  Any from an unknown library may."""
    finished = process.run(["nm", "--undefined-only", "--portability", binary], binary.parent, _NM_SECONDS)
    if not finished.succeeded:
        return "functions that cannot be listed"
    names = (re.split("[@ ]", line)[0] for line in text.decode(finished.output).splitlines())
    return next((name for name in names if _REACHING.fullmatch(name) or not _is_standard(name)), None)


def _is_standard(name: str) -> bool:
    return bool(_OF_GCCS_LIBRARIES.match(name)) or hasattr(_OF_THE_C_LIBRARY, name)
