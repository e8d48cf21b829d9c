"""What every shape of dump comes to: blocks of examples, with all that is known of each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from bvd._dumps.blocks import Block, Role
from bvd._dumps.errors import DumpError
from bvd._dumps.grid import Grid


class Layout(ABC):
    name: str
    """Of the file, or of the first one."""
    shape: str
    """In words, such as "a column per model"."""
    truth_source: str
    truth_header: str | None
    model_names: list[str]
    n_examples: int | None = None
    """If it is known before they are read."""
    class_names: Sequence[str] = ()
    """The headers of the columns that make up a class axis."""
    has_sampled_answers = False
    may_be_one_model = False
    """Whether the models might really be one model's classes."""
    other_sources: dict[Role, str]
    """The columns of the ids, weights and groups, in words."""

    @abstractmethod
    def blocks(self, whole: bool) -> Iterator[Block]:
        """Predictions are examples x models, and perhaps classes or outputs. Ids are keys.

        The other roles are examples x columns, and perhaps an axis for lists.
        """

    @abstractmethod
    def truths(self) -> Iterator[Grid]:
        """A pass of its own, for looking ahead."""

    @abstractmethod
    def place(self, role: Role, position: Sequence[int]) -> str: ...

    def stray(self, model: int, reason: str) -> DumpError | None:
        """The error for a model that seems to be none, unless the user chose it."""
        return None
