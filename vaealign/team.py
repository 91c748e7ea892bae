"""The processes that share a job. By default there is one; `distributed` has the team of several."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Team:
    """Every member must make the same calls in the same order. Only the leader writes anything."""

    rank, size = 0, 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """This member's part of the work."""
        return items[self.rank :: self.size]

    def exchange(self, item: Item) -> list[Item]:
        """Every member's item, in order of rank."""
        return [item]

    def collect(self, item: Item) -> list[Item]:
        """The same for the leader, and nothing for the others."""
        return [item]


ALONE = Team()
