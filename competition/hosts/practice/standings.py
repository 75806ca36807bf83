"""The practice leaderboard: one JSON file beside the answers, named after their content."""

import hashlib
import json
import logging
import unicodedata
from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from competition.core.atomic import write_file
from competition.core.locks import locked
from competition.data.answers import Answers
from models.errors import InputError
from models.predictions import Predictions

log = logging.getLogger("podium")
FORMAT = 1
NAME_LIMIT = 80


@dataclass(frozen=True)
class TeamEntry:
    name: str
    file: str
    sha256: str
    entered: str
    scores: dict[str, float]  # by the answers' parts


@dataclass(frozen=True)
class TeamStanding:
    rank: int
    name: str
    score: float
    entries: int
    chosen: TeamEntry


class PracticeLeaderboard:
    def __init__(self, answers: Answers) -> None:
        self.answers, self.fingerprint = answers, answers.fingerprint
        self.path = answers.path.resolve().with_name(f"leaderboard-{self.fingerprint[:12]}.json")

    def enter(self, name: str, file: Path, predictions: Predictions) -> TeamStanding:
        """Add the file, once, and give the name's public standing."""
        name = " ".join(unicodedata.normalize("NFC", name).split())
        if not 0 < len(name) <= NAME_LIMIT:
            raise InputError(f"--name takes 1 to {NAME_LIMIT} characters.")
        answers, digest = self.answers, hashlib.sha256(file.read_bytes()).hexdigest()
        scores = {part: answers.score(predictions, part)["score"] for part in answers.parts}
        with locked(self.path.with_name(".leaderboard.lock")):
            entries = self._entries()
            name = next((e.name for e in entries if e.name.casefold() == name.casefold()), name)
            if not any((entry.name, entry.sha256) == (name, digest) for entry in entries):
                now = datetime.now(UTC).isoformat(timespec="seconds")
                entries.append(TeamEntry(name, file.name, digest, now, scores))
                stored = {
                    "format": FORMAT,
                    "answers": self.fingerprint,
                    "metric": answers.contest.metric,
                    "entries": [asdict(entry) for entry in entries],
                }
                write_file(self.path, json.dumps(stored, indent=2))
        return next(row for row in self._rank(entries, private=False) if row.name == name)

    def standings(self, private: bool = False) -> list[TeamStanding]:
        return self._rank(self._entries(), private)

    def _rank(self, entries: list[TeamEntry], private: bool) -> list[TeamStanding]:
        """Rank each name by its best public entry. Ties share a rank, the earlier first."""
        sign = self.answers.contest.find_metric().sign
        public, shown = self.answers.part(private=False), self.answers.part(private)
        names = defaultdict(list)
        for entry in entries:
            names[entry.name].append(entry)
        best = [max(own, key=lambda e: sign * e.scores[public]) for own in names.values()]
        best.sort(key=lambda entry: (-sign * entry.scores[shown], entries.index(entry)))
        scores = [entry.scores[shown] for entry in best]
        return [
            TeamStanding(scores.index(score) + 1, entry.name, score, len(names[entry.name]), entry)
            for entry, score in zip(best, scores, strict=True)
        ]

    def _entries(self) -> list[TeamEntry]:
        if not self.path.exists():
            for other in sorted(self.path.parent.glob("leaderboard-*.json")):
                log.warning("%s belongs to other answers, so its entries do not count.", other)
            return []
        try:
            stored = json.loads(self.path.read_bytes())
            if (version := stored["format"]) <= FORMAT:
                if stored["answers"] != self.fingerprint:
                    raise ValueError
                return [self._entry(**entry) for entry in stored["entries"]]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(
                f"The leaderboard {self.path} is damaged. Restore it, or move it away and enter "
                "the files again."
            ) from None
        raise InputError(
            f"{self.path} is of format {version}, and this podium reads format {FORMAT}. "
            "Upgrade podium."
        )

    def _entry(self, scores: dict[str, float], **texts: str) -> TeamEntry:
        numbers = {part: float(scores[part]) for part in self.answers.parts}
        return TeamEntry(scores=numbers, **{key: str(text) for key, text in texts.items()})
