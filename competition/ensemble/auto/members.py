"""The runs that `auto` blends: stored ones, and new ones as their fits come in."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from time import monotonic

from competition.core.figures import figure
from competition.ensemble.auto.results import Results
from competition.ensemble.auto.scheduler import Batch, Plan
from competition.ensemble.members import leave_out, without_leaks
from competition.results.groups import rescored
from competition.runs.annotations import annotated
from competition.runs.cross_validation import CrossValidation
from competition.runs.leak_warnings import marked
from competition.runs.run import Run, RunInfo
from competition.runs.staleness import stale_runs
from competition.runs.store import Store
from features.cache import release_free_memory

log = logging.getLogger("podium")


class Members:
    def __init__(self, jobs: Sequence[CrossValidation], store: Store | None, started: float):
        """Start from the runs of earlier calls, and the user's own and imported ones."""
        data, info = jobs[0].data, jobs[0].info
        self.store, self.started, self.results = store, started, Results(store)
        self.contest, self.metric = data.contest, data.contest.find_metric()
        self.scoring_seconds: list[float] = []
        runs = annotated(store, store.runs(info.contest, like=info)) if store else []
        runs = rescored([run for run in runs if run.info.kind != "blend"], data.contest)
        self._stored = {run.info.fit: run for run in runs}
        in_use = {name: version for job in jobs for name, version in job.info.user_code.items()}
        in_use["tables"] = info.trained_on.get("tables") or ""
        infos = store.infos(info.contest, info.data) if store else []
        reasons = stale_runs(infos, data.contest, in_use, data.columns)
        features = {None, *(job.info.features for job in jobs)}
        for other in (run.info for run in runs if run.info.features not in features):
            reasons[other.id] = f"made with the features {other.features}, which are not in use"
        extras = (None, data.extra and data.extra.digest)
        for other in (run.info for run in runs if run.info.trained_on.get("extra") not in extras):
            reasons.setdefault(other.id, "made with extra rows that are not in use")
        usable = [run for run in runs if run.test is not None or data.test is None]
        self.runs = {_key(run.info): run for run in leave_out(usable, reasons)}

    def find(self, job: CrossValidation) -> Run | None:
        """The member with the job's out-of-fold predictions, bagged or not."""
        return self.runs.get(_key(job.info))

    def unfinished(self, jobs: Iterable[CrossValidation]) -> list[CrossValidation]:
        return [job for job in jobs if not self.find(job) and not self.results.has_failed(job)]

    def is_stored(self, job: CrossValidation) -> bool:
        return job.spec.model.reusable and job.info.fit in self._stored

    def make_run(self, job: CrossValidation, insist: bool = False) -> Plan:
        """Make the job's run a member, with fits unless it is stored."""
        if self.is_stored(job):
            self.runs[_key(job.info)] = self._stored[job.info.fit]
        else:
            yield Batch([(job, key) for key in job.keys], insist)
            if not self.results.is_lost_trial(job):
                self._finish(job)

    def screen(self, named: Collection[str]) -> None:
        """Keep the named models' runs, or all, but for leaky ones, unless no named one is left."""
        ids = {run.info.id for run in self.runs.values()}
        runs = marked(list(self._stored.values()), self.contest)
        runs = [
            run for run in runs if run.info.id in ids and (not named or run.info.model in named)
        ]
        if not (named and all(run.doubts for run in runs)):
            runs = without_leaks(runs)
        self.runs = {_key(run.info): run for run in runs}

    def ranked(self) -> list[Run]:
        """Best first, whatever the order in which they finished."""
        return sorted(self.runs.values(), key=lambda r: (-self.metric.sign * r.score, r.info.label))

    def _finish(self, job: CrossValidation) -> None:
        start = monotonic()
        run = job.finish(self.results.of(job))
        if self.store:
            self.store.save(run)
        self.scoring_seconds.append(monotonic() - start)
        [run] = annotated(self.store, [run]) if self.store else [run]  # it may repeat a named run
        self.results.forget(job)
        tables = (other.rows for other in self.runs.values() if other.rows is not None)
        if run.rows is not None:  # one copy of this large table serves all runs
            run = replace(run, rows=next(filter(run.rows.equals, tables), run.rows))
        release_free_memory()
        self.runs[_key(run.info)] = self._stored[run.info.fit] = run
        log.info(
            "%4.0f s  %s %s  (best so far %s)  %s",
            *(monotonic() - self.started, run.info.scored_by, figure(run.score)),
            *(figure(self.ranked()[0].score), run.name or run.info.short_label),
        )


def _key(info: RunInfo) -> object:
    """A job's run replaces that of `cv`, so that the file does not depend on what ran before."""
    return info.label, info.seed, *map(info.trained_on.get, ("loss", "object", "columns"))
