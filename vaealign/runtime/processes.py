"""The processes that share a job. By default there is one; `distributed` has the group of several."""

from collections.abc import Sequence


class ProcessGroup:
    """Every process must make the same calls in the same order. Only the main process writes anything."""

    rank, size = 0, 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def shard[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        """Return this process's part of the work."""
        return items[self.rank :: self.size]

    def all_gather[Item](self, item: Item) -> list[Item]:
        """Return every process's item, in order of rank."""
        return [item]

    def gather[Item](self, item: Item) -> list[Item]:
        """Return the same for the main process, and nothing for the others."""
        return [item]


SINGLE_PROCESS = ProcessGroup()
