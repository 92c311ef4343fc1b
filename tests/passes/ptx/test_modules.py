from reducer.passes.ptx.modules import delete_modules
from tests.passes.ptx.support import results


def test_each_module_is_kept_alone_or_deleted():
    texts = results(delete_modules, "a\0b\0c\0")
    assert {"a", "b", "c", "b\0c\0", "a\0c\0", "a\0b\0"} <= set(texts)
    assert not results(delete_modules, "a")
