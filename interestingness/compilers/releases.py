"""Other releases of ptxas: NVIDIA's wheels, fetched into the user's cache on request, or programs by path."""

import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from interestingness.compilers.ptxas import Ptxas, open_ptxas
from interestingness.core import process, scratch, text
from interestingness.core.errors import UserError

KNOWN_RELEASES = (
    *("11.7", "11.8"),
    *("12.0", "12.1", "12.2", "12.3", "12.4", "12.5", "12.6", "12.8", "12.9"),
    *("13.0", "13.1", "13.2", "13.3", "13.4", "13.5"),
)

_RELEASE = re.compile(r"(1[1-9]|[2-9]\d)\.\d+(\.\d+)?")
_VERSION_LINE = re.compile(r"^(\s*\.version\s+)(\d+\.\d+)", re.M)
_FETCH_SECONDS = 900.0
_PROBE_SECONDS = 60.0


def choose_releases(asked: Sequence[str]) -> tuple[str, ...]:
    """Check what the user asked for, without fetching anything.  Nothing at all means every known release."""
    for each in asked:
        if not _RELEASE.fullmatch(each):
            _open_path(each)
    return tuple(dict.fromkeys(asked)) or KNOWN_RELEASES


def open_release(release: str) -> Ptxas:
    """`12.4`, `12.4.131`, or the path of a ptxas or of a CUDA installation.  Raises `UserError`."""
    if not _RELEASE.fullmatch(release):
        return _open_path(release)
    path = find_cache() / release / "ptxas"
    if not path.exists():
        try:
            _fetch(release, path)
        except (OSError, zipfile.BadZipFile) as error:
            raise UserError(f"cannot keep ptxas {release} in {path.parent}: {error}") from error
    return open_ptxas(path)


def find_cache() -> Path:
    return Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "reduce-nvptx", "ptxas"
    ).absolute()


def order_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def fit_version(ptx: str, ptxas: Ptxas) -> str:
    """Lower `.version` to the newest that this release reads.  It then refuses any feature that is newer."""
    with scratch.folder() as folder:
        text.write(folder / "probe.ptx", ".version 99.0\n.target sm_75\n")
        finished = process.run([ptxas.path, "probe.ptx"], folder, _PROBE_SECONDS)
    newest = re.search(r"current version is '([\d.]+)'", text.decode(finished.errors + finished.output))
    if newest is None:
        return ptx
    return _VERSION_LINE.sub(lambda found: found[1] + min(found[2], newest[1], key=order_of), ptx)


def assemble(ptxas: Ptxas, ptx: str, level: int, architecture: str, timeout: float) -> bytes | None:
    """A cubin that the driver can load as it is, or None if this release cannot make one."""
    with scratch.folder() as folder:
        text.write(folder / "whole.ptx", ptx)
        command = [ptxas.path, f"-O{level}", "-arch", architecture, "whole.ptx", "-o", "whole.cubin"]
        return (
            (folder / "whole.cubin").read_bytes() if process.run(command, folder, timeout).succeeded else None
        )


def _open_path(given: str) -> Ptxas:
    path = Path(given).expanduser()
    for candidate in (path, path / "ptxas", path / "bin" / "ptxas"):
        if candidate.is_file():
            return open_ptxas(candidate)
    raise UserError(f"--ptxas-versions: {given} is neither a release, like 12.4, nor the path of a ptxas")


def _fetch(release: str, path: Path) -> None:
    major = release.partition(".")[0]
    package = f"nvidia-cuda-nvcc-cu{major}" if int(major) < 13 else "nvidia-cuda-nvcc"
    requirement = f"{package}=={release}.*"
    with scratch.folder() as folder:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        command += ["--no-cache-dir", "--disable-pip-version-check", requirement]
        finished = process.run(command, folder, _FETCH_SECONDS)
        if not finished.succeeded:
            raise UserError(f"pip could not fetch {requirement}; give the path of that ptxas instead")
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            member = next((name for name in wheel.namelist() if name.endswith("/bin/ptxas")), None)
            if member is None:
                raise UserError(f"the wheel for {requirement} holds no ptxas")
            path.parent.mkdir(parents=True, exist_ok=True)
            # Another run may be fetching the same release, so the program appears whole or not at all.
            with tempfile.TemporaryDirectory(dir=path.parent) as partial:
                extracted = shutil.move(wheel.extract(member, folder), partial)
                os.chmod(extracted, 0o755)
                os.replace(extracted, path)
