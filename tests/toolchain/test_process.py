import resource

from interestingness.core import process


def test_limits_are_soft_so_that_a_child_can_write_back_what_it_read(folder):
    with process.start(["sleep", "60"], folder) as running:
        for kind in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE, resource.RLIMIT_AS):
            assert resource.prlimit(running.child.pid, kind)[1] == resource.getrlimit(kind)[1]
        assert resource.prlimit(running.child.pid, resource.RLIMIT_CORE)[0] == 0
        assert 0 < resource.prlimit(running.child.pid, resource.RLIMIT_AS)[0] <= process.MEMORY_LIMIT
