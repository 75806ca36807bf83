"""The options that a user has given for a contest, kept in the folder of runs."""

import hashlib
import json
import logging
import os
import re
import shlex
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from competition.core.atomic import write_file
from competition.core.options import Options, as_names, given_options
from competition.core.user_code import names_a_file
from competition.data.config import FILE_NAME, data_name, extra_source, split_source
from competition.data.load import CONTESTS, is_bare
from competition.readers.header import name_key
from competition.runs.store import Store
from models.errors import InputError
from models.paths import expand_home

log = logging.getLogger("podium")
# A new value of the first makes the others meaningless.
DEPENDENT = {"target": ("positive", "classes"), "data": ("encoding", "split")}
FUNCTION = "metric_function"  # the name of a metric that lasted only as long as its process
LOST_METRIC = (
    "The last metric was the Python object %s, which cannot be remembered. Give it again, or name "
    "it or another with --metric, as in --metric FILE.py:function."
)


@dataclass(frozen=True)
class RememberedOptions:
    """The latest value wins, whether it comes from an option or an edit of contest.toml."""

    store: Store
    contest: str | Path  # a built-in contest's name, or else an absolute path

    @classmethod
    def of(cls, store: Store, contest: str | Path) -> Self:
        if isinstance(contest, str) and contest in CONTESTS:
            return cls(store, contest)
        path = expand_home(contest).resolve()
        return cls(store, path.parent if path.name == FILE_NAME else path)

    def complete(self, given: Options) -> Options:
        """The given options, and the remembered ones that they do not replace."""
        kept = {key: value for key, value in self._kept(given).items() if key not in given}
        if function := kept.pop(FUNCTION, None):
            log.warning(LOST_METRIC, function)
        if kept:
            options = " ".join(f"--{key} {_shown(value)}" for key, value in kept.items())
            log.info("Remembered from earlier: %s (--forget drops this).", options)
        return given_options(**kept) | given

    def check_metric(self, given: Options) -> None:
        """Refuse to go on by another metric than the one that the user chose."""
        if function := self._kept(given).get(FUNCTION):
            raise InputError(LOST_METRIC % function)

    def save(self, given: Options, forget: bool = False) -> None:
        portable = ({} if forget else self._kept(given)) | self._portable(given)
        described = self._described()
        if portable.get("extra") == "none" and "extra" not in described:
            del portable["extra"]
        if portable.get("split") == "":
            del portable["split"]
        record = {
            "contest": str(self.contest),
            "options": portable,
            "described": {key: described.get(key) for key in (*portable, "target")},
        }
        try:
            write_file(self._file, json.dumps(record, indent=2, default=str))
        except InputError as error:
            if portable:
                log.warning("These options cannot be remembered, so give them again. %s", error)

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)

    def _kept(self, given: Options) -> dict[str, object]:
        kept, new = self._read(), self._portable(given)
        for key, dependent in DEPENDENT.items():
            if key in kept and _spelling(new.get(key, kept[key])) != _spelling(kept[key]):
                kept = {name: value for name, value in kept.items() if name not in dependent}
        if "metric" in given:
            kept.pop(FUNCTION, None)
        return kept

    @property
    def _name(self) -> str:
        return self.contest if isinstance(self.contest, str) else data_name(self.contest)

    @property
    def _file(self) -> Path:
        unpacked = re.sub(r"(?i)\.zip$", "", str(self.contest))  # the same contest as its zip
        digest = hashlib.sha256(os.fsencode(unpacked)).hexdigest()[:10]
        return self.store.folder / "options" / f"{self._name}.{digest}.json"

    def _read(self) -> dict[str, object]:
        namesakes = sorted(self._file.parent.glob(f"{self._name}.*.json"), key=os.path.getmtime)
        for file in [self._file] if self._file in namesakes else reversed(namesakes):
            try:
                record, described = json.loads(file.read_bytes()), self._described()
                was = Path(record["contest"])
                moved = isinstance(self.contest, Path) and was.is_absolute() and not was.exists()
                if file == self._file or moved:
                    edited = {k for k, v in record["described"].items() if described.get(k) != v}
                    edited.update(DEPENDENT["target"] if "target" in edited else ())
                    return {k: value for k, value in record["options"].items() if k not in edited}
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{file} is damaged. Delete it, or give --forget.") from None
        return self._from_runs()

    def _from_runs(self) -> dict[str, object]:
        """Where no options were ever saved, the stored runs tell the metric or the real data."""
        if isinstance(self.contest, str):
            infos = [] if Path("data", self.contest).exists() else self.store.infos(self._name)
            paths = [info.data_path for info in infos if info.data_path and not info.demo]
            return {"data": paths[-1]} if paths and Path(paths[-1]).exists() else {}
        infos = self.store.infos(self._name) if is_bare(self.contest) else []
        on_it = [i for i in infos if i.data_path == str(self.contest) and not i.metric_source]
        return {"metric": on_it[-1].metric} if on_it else {}

    def _described(self) -> dict[str, object]:
        """The keys of the contest.toml. Its faults are reported where it is parsed."""
        if isinstance(self.contest, Path):
            file = self.contest if self.contest.suffix == ".toml" else self.contest / FILE_NAME
            with suppress(OSError, ValueError, RecursionError):
                return tomllib.loads(file.read_text("utf-8-sig"))
        return {}

    def _portable(self, options: Options) -> dict[str, object]:
        """With absolute paths, and with only the name of a function."""
        portable: dict[str, object] = {k: v for k, v in options.items() if not callable(v)}
        if "data" in options and isinstance(self.contest, str):
            portable["data"] = str(expand_home(options["data"]).resolve())
        else:  # another contest has data of its own
            portable.pop("data", None)
        if isinstance(metric := options.get("metric"), str) and names_a_file(metric):
            portable["metric"] = str(expand_home(metric).absolute())
        elif callable(metric):
            portable[FUNCTION] = getattr(metric, "__name__", type(metric).__name__)
        if isinstance(extra := extra_source(options.get("extra")), Path):
            portable["extra"] = str(extra.absolute())
        elif "extra" in options:  # a frame lasts only as long as its process
            portable["extra"] = "none"
        if split := options.get("split"):
            portable["split"] = split_source(split)
        for key in ("target", "id", "classes"):
            if not isinstance(names := options.get(key, ""), str):
                portable[key] = as_names(names)  # type: ignore[arg-type]
        return portable


def _spelling(value: object) -> str:
    """The same for a list and for its names with commas between, in any letter case."""
    return name_key(",".join(value) if isinstance(value, list) else str(value))


def _shown(value: object) -> str:
    return shlex.quote(",".join(value) if isinstance(value, list) else str(value))
