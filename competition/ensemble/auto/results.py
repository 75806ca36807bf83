"""The fits of runs that are not complete yet. Slow ones are cached for the next call."""

import logging

from competition.core import cache
from competition.runs.cross_validation import CrossValidation
from competition.runs.fits import Result
from competition.runs.store import Store
from features.libraries import MissingLibrary
from models.errors import InputError

log = logging.getLogger("podium")
MIN_CACHED_SECONDS = 1.0


class Results:
    def __init__(self, store: Store | None) -> None:
        self.folder = store and store.folder.resolve()  # None where nothing is to be stored
        self._by_job: dict[str, dict[int, Result]] = {}
        self._failed: set[str] = set()
        self._warned: set[str] = set()  # the user's models of which a trial has failed

    def of(self, job: CrossValidation) -> dict[int, Result]:
        """The job's finished fits, by key."""
        if job.info.id not in self._by_job:
            keys = range(job.whole + 1) if self._caches(job) else ()
            cached = {key: cache.read((self.folder, job.info.id, key)) for key in keys}
            self._by_job[job.info.id] = {key: found for key, found in cached.items() if found}
        return self._by_job[job.info.id]

    def keep(self, job: CrossValidation, key: int, result: Result) -> None:
        self.of(job)[key] = result
        if self._caches(job) and result.seconds > MIN_CACHED_SECONDS:
            cache.write((self.folder, job.info.id, key), result)

    def forget(self, job: CrossValidation) -> None:
        for key in self._by_job.pop(job.info.id, ()):
            cache.forget((self.folder, job.info.id, key))

    def is_empty(self) -> bool:
        return not any(self._by_job.values())

    def fail(self, job: CrossValidation, error: Exception) -> None:
        if isinstance(error, MissingLibrary):  # the ensemble would be worse than it is elsewhere
            raise error
        is_new = not self.has_failed(job)
        cause = error if isinstance(error, InputError) else repr(error)
        self._failed.add(job.info.id)
        if self.is_lost_trial(job):
            self.warn_of_trial(job.spec.name, job.spec.changed, cause)
        elif is_new:
            log.warning("Skipped %s, which failed: %s", job.info.label, cause)

    def has_failed(self, job: CrossValidation) -> bool:
        return job.info.id in self._failed

    def is_lost_trial(self, job: CrossValidation) -> bool:
        """A user's search space may hold values that the model refuses, so its search goes on."""
        return bool(job.spec.code and job.tuned_on) and self.has_failed(job)

    def warn_of_trial(self, model: str, settings: object, cause: object) -> None:
        """Once for each model, since a search may lose hundreds."""
        if model not in self._warned:
            log.warning("Trials of %s that fail are skipped. With %s: %s", model, settings, cause)
        self._warned.add(model)

    def _caches(self, job: CrossValidation) -> bool:
        return self.folder is not None and job.spec.model.reusable
