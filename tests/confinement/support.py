import pytest

from interestingness.core.confinement import kernel

needs_confinement = pytest.mark.skipif(bool(kernel.find_obstacle()), reason=str(kernel.find_obstacle()))


def snapshot(folder):
    """All that a program could change there."""
    return {
        path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }
