"""Which column plays which part."""

from dataclasses import dataclass

# Added to every table: a number that is unique over train and test, so that a model can
# recognise a row that it has already met as context.
ROW = "_row"


@dataclass(frozen=True)
class Roles:
    target: str
    id: str | None = None
    time: str | None = None
    group: str | None = None
    # The features of a table.
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    # Ranking contests, where `time` is the click's and `group` is the user.
    query: str | None = None
    query_time: str | None = None
    category: str | None = None
    dates: tuple[str, ...] = ()  # dates that are features, besides `time`
    other_targets: tuple[str, ...] = ()
    series: tuple[str, ...] | None = None  # what names a forecast's series; None if it is none

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.other_targets)
