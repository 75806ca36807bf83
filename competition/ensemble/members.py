"""Which runs go into a blend."""

import logging
from collections.abc import Sequence

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.results.groups import RunGroup, find_groups, named_group, no_runs, refuse_newer
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")


def find_members(
    store: Store, contest: Contest, names: Sequence[str] = (), data: Dataset | None = None
) -> RunGroup:
    """The named runs, or else all of the latest group that has enough, blends apart."""
    if not names:
        return _comparable(store, contest, data)
    board = named_group(store, contest, names, data)
    for info in (run.info for run in board.runs):
        if info.kind == "blend":
            raise InputError(
                f"Run {info.id} is a blend. Weights chosen on some rows shape its predictions for "
                "the others, so a blend of it could flatter itself. Name its members instead: "
                f"{' '.join(info.parameters['members'])}."
            )
    if len(names) < 2:
        raise InputError("A blend needs two runs or more. Name another, or none to blend all.")
    return board


def _comparable(store: Store, contest: Contest, data: Dataset | None) -> RunGroup:
    refuse_newer(store, contest)
    boards = find_groups(store, contest, data)
    if not boards:
        raise no_runs(store, contest)
    for board in boards:
        runs = [run for run in board.runs if run.info.kind != "blend"]
        if len(runs) < 2 or board.info.data != boards[0].info.data:
            continue
        if apart := sum(len(other.runs) for other in boards if other is not board):
            log.info("Left out: %d on other data or folds.", apart)
        if sum(run.test is not None for run in runs) >= 2:
            for info in (run.info for run in runs if run.test is None):
                log.info("Left out: %s (%s) has no test predictions.", info.id, info.label)
            runs = [run for run in runs if run.test is not None]
        # The order breaks ties, so it must not depend on which run was made first.
        return RunGroup(sorted(runs, key=lambda run: (run.info.label, run.info.id)))
    raise InputError(
        f"A blend needs two runs on the same data and folds, and {store.folder} has fewer. "
        "Run `podium cv` with another --model."
    )
