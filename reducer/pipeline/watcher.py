"""Who hears how a reduction is going."""


class Watcher:
    """Hears nothing; override what you want to hear."""

    def stage(self, name: str) -> None:
        pass

    def progress(self, size: int, unit: str, candidates: int) -> None:
        """Called after every verdict, and several times a second between them."""

    def note(self, message: str) -> None:
        pass
