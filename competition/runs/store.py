"""The folder of runs. A run appears in it whole, by one rename, and is never changed."""

import logging
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from competition.core.atomic import staging_dir, write_file, write_folder
from competition.runs.format import DamagedRun, NewerRun, StoredRun, encode, read_record, read_run
from competition.runs.run import Run, RunInfo
from models.errors import InputError, unknown

log = logging.getLogger("podium")
ID = re.compile(r"[0-9a-f]{10}")


@dataclass(frozen=True)
class Store:
    folder: Path

    def save(self, run: Run) -> None:
        def fill(staged: Path) -> None:
            for name, content in encode(run).items():
                write_file(staged / name, content)

        try:
            write_folder(self.folder / run.info.id, fill)
        except InputError as error:
            raise InputError(
                f"Cannot store the run in {self.folder}. {error} Choose another folder with --runs."
            ) from error
        self._touch(run.info.id)

    def remove(self, id: str) -> None:
        """It goes whole, by one rename."""
        with staging_dir(self.folder) as bin:
            (self.folder / id).rename(bin / id)

    def reusable(self, id: str) -> Run | None:
        """The run with this id, if it is there and whole. A damaged one is set aside."""
        folder = self.folder / id
        if not folder.is_dir():
            return None
        try:
            run = read_run(folder)
        except DamagedRun:
            aside = folder.rename(self.folder / f".{id}.damaged-{secrets.token_hex(2)}")
            log.warning("The run in %s is damaged. It is now %s.", folder, aside.name)
            return None
        self._touch(id)
        return run

    def same_fit(self, info: RunInfo) -> Run | None:
        """A run with the same test predictions: on the same folds, or else on any, if possible."""
        same = [other for other in self.infos(info.contest) if other.fit == info.fit]
        same.sort(key=lambda other: (other.folds is None, other.folds != info.folds))
        return next(filter(None, (self.reusable(other.id) for other in same)), None)

    def last_used(self, info: RunInfo) -> tuple[int, str]:
        """Sorts runs by when they were last made or reused."""
        with suppress(FileNotFoundError):  # another command has just deleted it
            return (self.folder / info.id).stat().st_mtime_ns, info.created
        return 0, info.created

    def listed(self, contest: str) -> list[StoredRun]:
        """All of a contest's runs, oldest first."""
        runs = [run for run in self.records() if run.info.contest == contest]
        runs = [replace(run, used=self.last_used(run.info)[0]) for run in runs]
        return sorted(runs, key=lambda run: (run.used, run.info.created))

    def infos(self, contest: str, data: str | None = None) -> list[RunInfo]:
        """The records of a contest's runs, oldest first. With `data`, only those on that data."""
        return [run.info for run in self.listed(contest) if data in (None, run.info.data)]

    def scored(self, contest: str, like: RunInfo | None = None) -> list[StoredRun]:
        """A contest's cross-validated runs, oldest first: all, or those on `like`'s folds.

        Only their records have been read, so their tables may be damaged.
        """
        runs = [run for run in self.listed(contest) if run.info.folds]
        if like:
            return [r for r in runs if (r.info.data, r.info.folds) == (like.data, like.folds)]
        return runs

    def runs(self, contest: str, like: RunInfo | None = None) -> list[Run]:
        """The same runs with their tables, but for the damaged ones."""
        return [run.read() for run in self.scored(contest, like) if run.is_intact()]

    def find(self, contest: str, name: str, data: str | None = None) -> Run:
        """A run by its id, the start of its id, or its label.

        Among runs of one label, those that were cross-validated and those on the `data` with
        that fingerprint come first, and then the latest.
        """
        return self.find_each(contest, [name], data)[0]

    def find_each(self, contest: str, names: Sequence[str], data: str | None = None) -> list[Run]:
        is_id = {name: ID.fullmatch(name) and (self.folder / name).is_dir() for name in names}
        infos = [] if all(is_id.values()) else self.infos(contest)
        ids = [name if is_id[name] else _id_of(name, infos, data) for name in names]
        runs = [read_run(self.folder / id) for id in ids]
        for info in (run.info for run in runs if run.info.contest != contest):
            raise InputError(f"Run {info.id} belongs to the contest {info.contest!r}.")
        return runs

    def _touch(self, id: str) -> None:
        """Make it the latest run again."""
        with suppress(OSError):
            os.utime(self.folder / id)

    def records(self) -> Iterator[StoredRun]:
        """The runs of every contest."""
        for folder in sorted(self.folder.glob("[0-9a-f]" * 10), key=str):
            try:
                yield read_record(folder)
            except (DamagedRun, NewerRun) as error:
                log.warning("Skipped: %s", error)


def is_called(info: RunInfo, name: str) -> bool:
    """Whether this is the name of its model, or the start of its id."""
    return info.model == name or (len(name) >= 4 and info.id.startswith(name))


def _id_of(name: str, infos: Sequence[RunInfo], data: str | None) -> str:
    matches = [info for info in infos if info.label == name]
    if not matches:
        matches = [info for info in infos if is_called(info, name)]
        if len({info.label for info in matches}) > 1:
            listed = ", ".join(f"{info.id} ({info.short_label})" for info in matches)
            raise InputError(f"{name!r} could be several runs. Give one id: {listed}.")
    if not matches:
        raise unknown("run", name, dict.fromkeys(n for i in infos for n in (i.short_label, i.id)))
    return max(reversed(matches), key=lambda info: (info.data == data, info.folds is not None)).id
