"""Failures that are not the bug under study."""


class UserError(Exception):
    """Bad usage, bad input or a missing tool.  The message is shown as it is; the exit status is 2."""


class MissingTool(UserError):
    """A program or library is not installed.  The message says how to install it."""


class NeedsGpu(UserError):
    """Only a GPU could show what is wrong with this test."""


class TooLarge(UserError):
    """The test is so large that a tool meets our limits of time or memory through no fault of its own."""


class CannotConfine(UserError):
    """The test could harm files or processes, and this machine has no means to stop it."""


class MachineFailure(Exception):
    """The machine failed (out of memory, a full disk, a lost GPU).  Never a verdict, and never cached."""


class VerificationFailed(Exception):
    """The reduced files do not show the bug when they are tested afresh."""
