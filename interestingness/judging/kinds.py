"""The kinds of failure, and who may be to blame.  Results store these words."""

from enum import StrEnum


class Kind(StrEnum):
    JIT_DIVERGENCE = "jit-divergence"
    WRONG_CODE = "wrong-code"
    JIT_CRASH = "jit-crash"
    INVALID_PTX = "invalid-ptx"
    ICE = "ice"
    REJECTS_VALID = "rejects-valid"
    LINK_ERROR = "link-error"
    DUMP_SCAN = "dump-scan"
    CUSTOM = "custom"
    NONE = "none"


class Blame(StrEnum):
    JIT = "jit"
    GCC = "gcc"
    TEST = "test"
    UNKNOWN = "unknown"
