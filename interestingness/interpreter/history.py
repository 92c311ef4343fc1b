"""What the search for data races remembers.  A warp is known here by the number of its first thread."""

from interestingness.interpreter.routine import BasicBlock

Clock = dict[int, int]
"""For each warp, the last of its times that is known to be past.  Never changed."""
WordAccess = tuple[int, int, int, int, bool, BasicBlock, int]
"""Which warp, at what time, which lanes, which bytes of the word, whether it wrote, and where."""
ReleasePoint = tuple[Clock, int, int, int]
"""What a warp knew, the warp, its time, and those of its lanes that have taken part."""
_NOBODY = -1


class History:
    """The accesses to one grid's global memory or one thread block's shared memory, by word.

    Most words are only ever touched by one thread, their owner.  For those it is enough to keep the last load
    and the last store, which can be done for a whole warp at once.
    """

    def __init__(self) -> None:
        self.owners: dict[int, int] = {}
        self.loads: dict[int, WordAccess] = {}
        self.stores: dict[int, WordAccess] = {}
        self.shared: dict[int, list[WordAccess]] = {}
        self.releases: dict[int, ReleasePoint] = {}

    def share(self, word: int) -> list[WordAccess]:
        if word not in self.shared:
            lanes, self.owners[word] = self.owners.get(word, 0) & 0xFFFFFFFF, _NOBODY
            lasts = (self.loads.pop(word, None), self.stores.pop(word, None))
            self.shared[word] = [(last[0], last[1], lanes, *last[3:]) for last in lasts if last]
        return self.shared[word]
