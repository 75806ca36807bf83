"""Which runs go into a blend."""

import logging
from collections.abc import Collection, Mapping, Sequence

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric
from competition.results.groups import RunGroup, find_groups, no_runs
from competition.results.lookup import every_match, named_group
from competition.runs.run import AnyRun, RunRef
from competition.runs.staleness import stale_runs, user_code
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")
MAX_NAMED = 5


def find_members(
    store: Store,
    contest: Contest,
    names: Sequence[str] = (),
    data: Dataset | None = None,
    exclude: Sequence[str] = (),
) -> RunGroup:
    """The named runs, or else the latest group's, but for blends and stale or leaky runs."""
    if not names:
        matches = (every_match(store, contest, name, data, blends=False) for name in exclude)
        return _comparable(store, contest, data, {info.key for one in matches for info in one})
    if exclude:
        raise InputError("Name either the runs to blend, or those to --exclude.")
    group = named_group(store, contest, names, data, blends=False)
    for info in (run.info for run in group.runs):
        if info.kind == "blend":
            raise InputError(
                f"Run {info.id} is a blend. Weights chosen on some rows shape its predictions for "
                "the others, which would inflate a second blend's score. Name its members instead: "
                f"{' '.join(info.parameters['members'])}."
            )
    if len(names) < 2:
        raise InputError("A blend needs two runs or more. Name another, or none to blend all.")
    return group


def _comparable(
    store: Store, contest: Contest, data: Dataset | None, excluded: Collection[str]
) -> RunGroup:
    groups = find_groups(store, contest, data)
    if not groups:
        raise no_runs(store, contest)
    on_same_data = (group for group in groups if group.info.data == groups[0].info.data)
    group = next((group for group in on_same_data if len(_unblended(group)) > 1), None)
    if group is None:
        raise InputError(
            f"A blend needs two runs on the same data and folds, and {store.folder} has fewer. "
            "Run `podium cv` with another --model."
        )
    if apart := sum(len(other.runs) for other in groups if other is not group):
        log.info("Left out: %d on other data or folds.", apart)
    runs, infos = _unblended(group), store.infos(contest.name, group.info.data)
    runs = leave_out(runs, {run.info.id: "asked" for run in runs if run.info.key in excluded})
    if sum(run.has_test for run in runs) > 1:
        for info in (run.info for run in runs if not run.has_test):
            log.info("Left out: %s (%s) has no test predictions.", info.id, info.short_label)
        runs = [run for run in runs if run.has_test]
    stale = stale_runs(
        infos, contest, user_code(data) if data else {}, data.columns if data else {}
    )
    usable = without_leaks(leave_out(runs, stale))
    if len(usable) < 2:
        unmarked = [run.info.id for run in runs if not run.doubts]
        raise InputError(
            "A blend needs two runs, and too few are left. Run `podium cv` again, or name the "
            f"runs to blend{': ' + ' '.join(unmarked) if len(unmarked) > 1 else ''}."
        )
    return in_fixed_order(usable, group.metric)


def _unblended(group: RunGroup) -> list[RunRef]:
    return [run for run in group.runs if run.info.kind != "blend"]


def leave_out(runs: Sequence[AnyRun], reasons: Mapping[str, str]) -> list[AnyRun]:
    """The runs but for those whose ids have a reason, which are named in a note."""
    by_reason: dict[str, list[str]] = {}
    for run in (run for run in runs if run.info.id in reasons):
        name = f"{run.info.id} ({run.name or run.info.short_label})"
        by_reason.setdefault(reasons[run.info.id], []).append(name)
    for reason, names in by_reason.items():
        more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
        log.warning("Left out, as %s: %s%s.", reason, ", ".join(names[:MAX_NAMED]), more)
    return [run for run in runs if run.info.id not in reasons]


def without_leaks(runs: Sequence[AnyRun]) -> list[AnyRun]:
    leaky = [run.info.id for run in runs if run.doubts]
    return leave_out(runs, dict.fromkeys(leaky, "too good to be out of fold (check for a leak)"))


def in_fixed_order(runs: Sequence[RunRef], metric: Metric) -> RunGroup:
    """The order breaks ties, so it must not depend on which run was made first."""
    return RunGroup(sorted(runs, key=lambda run: (run.info.label, run.info.id)), metric)
