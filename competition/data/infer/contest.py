"""The keys of a contest.toml, inferred from a contest's files or frames."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from competition.core.options import Names, Options, as_names
from competition.core.user_code import names_a_file
from competition.data.config import LISTS, Keys, Sections, as_horizon, extra_source, toml_text
from competition.data.infer.features import ConfigNotes
from competition.data.infer.files import Files, find_files, possible_logs
from competition.data.infer.forecasts import with_forecast
from competition.data.infer.labels import find_labels, with_labels
from competition.data.infer.links import find_links
from competition.data.infer.log import find_log, log_keys, log_links, may_be_log
from competition.data.infer.roles import catalog_key, find_queries, find_roles
from competition.data.infer.tables import Tables, UntypedTable
from competition.data.infer.weights import find_weight
from competition.data.metric_choice import metric_name, tasks_with
from competition.data.names import ITEMS, named
from competition.data.sample_rows import id_columns, leading_ids
from competition.data.sources import Sources
from competition.readers.csv_records import codec
from competition.readers.table import TableSource, read_raw
from competition.tasks import TASKS
from competition.tasks.detection import TargetClues
from models.errors import InputError

MAX_NAMED = 10  # targets in the summary


@dataclass(frozen=True)
class InferredConfig:
    keys: Keys
    tables: Sections
    notes: list[str]
    summary: str  # one line on the task, the target and the metric

    @property
    def text(self) -> str:
        return toml_text(self.keys, self.tables)


def infer_contest(path: Path, **options: Unpack[Options]) -> InferredConfig:
    """`path` is a folder or a zip. Nothing is written."""
    encoding, possible = options.get("encoding", "utf-8"), list[Files]()
    if may_be_log(options):
        with suppress(InputError):  # `find_files` says what is wrong with the download
            possible = possible_logs(path, encoding)
    if inferred := _infer_log([(files.sources, files) for files in possible], options):
        return inferred
    files = find_files(path, encoding)
    if isinstance(extra := extra_source(options.get("extra")), Path):  # it is no side table
        others = [file for file in files.others if file.path.resolve() != extra.resolve()]
        files = replace(files, others=others)
    return infer_tables(Sources(files.train, files.test, files.sample), options, files)


def infer_tables(sources: Sources, options: Options, files: Files | None = None) -> InferredConfig:
    """`files` is the download that the tables are from, unless they are frames."""
    encoding, notes = options.get("encoding", "utf-8"), ConfigNotes()
    if not files and may_be_log(options) and (log := _infer_log([(sources, None)], options)):
        return log

    def read(source: TableSource) -> UntypedTable:
        return UntypedTable(read_raw(source, (), encoding, extra=True, numbers=True))

    train = read(sources.train)
    test, sample = (read(source) if source else None for source in (sources.test, sources.sample))
    tables = Tables(train, test, sample, str(options.get("weight", "")))
    target, id = options.get("target"), options.get("id")
    labels = find_labels(tables, files, options) if files else None
    features = train.names
    if files and labels:
        files = files.without(labels)
        tables = with_labels(tables, labels, sources.train, options)
        train, apart = tables.train, tables.train.names[len(features) :]
        apart = tables.without_weights(apart)
        target = target or (apart if len(apart) == 1 else None)
    if files and not test and (rows := _listed_rows(tables, target, id)):
        test, files = rows, replace(files, test=files.sample)
        tables, id = replace(tables, test=test), test.names
        notes.add(f"There is no test file, so the sample's ids give {', '.join(id)}.")
    targets = tables.chosen_targets(target) if target else tables.find_targets()
    id = tables.chosen_id(id) if id else tables.find_id(targets)
    key = id if isinstance(id, str) else None
    # Only test rows could show that the labels' other columns are not features.
    names = [n for n in (train.names if test else features) if n != key and n not in targets]
    clues = TargetClues(
        [train.text(name) for name in targets],
        [sample.text(name) for name in tables.asked()] if sample else [],
        has_query=bool(find_queries(tables, names)),
        declared_order=train.raw.orders.get(targets[0], ()),
        classes=as_names(options.get("classes", ())),
        positive=options.get("positive"),
    )
    keys, summary = _task_keys(clues, targets, id, options, train.label)
    task = TASKS[str(keys["task"])]
    weight = find_weight(
        tables, [n for n in train.names if n not in (key, *targets)], options, notes
    )
    keys |= {"weight": weight} if weight else {}
    # Weights may be made from the label, so only the test rows can show that they are a feature.
    names = [name for name in names if name != weight or (test and tables.known_at_test(name))]
    keys |= find_roles(tables, task, targets[0], key, names, notes)
    if "series" in task.optional_keys:
        horizon = as_horizon(options["horizon"]) if "horizon" in options else None
        keys = with_forecast(tables, keys, horizon, notes)
    for extra in test.names if test else ():
        if extra != key and not train.spelling(extra):
            notes.leave_out(extra, f"{train.short_label} has no such column")
    if files:
        keys |= files.keys() | ({"labels": files.name(labels)} if labels else {})
        if "catalog" in task.optional_keys:
            keys |= catalog_key(files, notes)
    others = {files.name(file): file for file in files.others} if files else sources.tables
    links = Sections()
    if "query" in task.required_keys:
        for name in others:
            notes.leave_out(name, "a search log's models read no side table")
    else:
        links, more = find_links(tables, keys, others, encoding, notes)
        keys |= more
        if not (links or keys.keys() & {*LISTS, "time", "group"}):
            lines = [*notes.lines(), f"{train.label} has no column to learn from."]
            raise InputError("\n".join(lines))
    if codec(encoding) != "utf-8":
        keys["encoding"] = encoding
    return InferredConfig(keys, links, notes.lines(), summary)


def _infer_log(
    possible: list[tuple[Sources, Files | None]], options: Options
) -> InferredConfig | None:
    """The contest, if one of the training files is a log of the users to predict."""
    logs, encoding, notes = [], options.get("encoding", "utf-8"), ConfigNotes()
    for sources, files in possible:
        with suppress(InputError):  # such as a file that is no table
            logs += [(log, sources, files)] if (log := find_log(sources, options)) else []
    logs = [one for one in logs if named(one[0].item, ITEMS)] or logs  # and not a list of friends
    if len(logs) > 1:
        raise InputError(
            f"Both {logs[0][1].train.label} and {logs[1][1].train.label} could be the log of users "
            "and items. Put `train` in the name of the right one alone."
        )
    if not logs:
        return None
    log, sources, files = logs[0]
    keys, summary = log_keys(log, options)
    keys |= files.keys() if files else {}
    keys |= {} if codec(encoding) == "utf-8" else {"encoding": encoding}
    links = log_links(log, sources.tables, encoding, notes)
    return InferredConfig(keys, links, notes.lines(), summary)


def _listed_rows(tables: Tables, target: Names | None, id: Names | None) -> UntypedTable | None:
    """The test rows, where the sample's ids are training columns or are made of them."""
    train, sample = tables.train, tables.sample
    if sample is None or len(sample.names) < 2:
        return None
    spelt = {name: train.spelling(name) or name for name in sample.names}
    cells, key = sample.raw.cells.rename(spelt), sample.names[0]
    if train.spelling(key):
        rows = cells.select(leading_ids(cells, train.raw.cells))
    else:
        asked = [*spelt.values(), *(tables.chosen_targets(target) if target else ())]
        parts = as_names(id) if id and len(as_names(id)) > 1 else []
        known = train.raw.cells.drop(asked, strict=False)
        rows = id_columns(sample[key], known, [train.chosen(name) for name in parts])
    return None if rows.is_empty() else UntypedTable(replace(sample.raw, cells=rows))


def _task_keys(
    clues: TargetClues, targets: list[str], id: str | list[str] | None, options: Options, file: str
) -> tuple[Keys, str]:
    """The keys that say what is predicted and how it is scored, and one line that says the same."""
    # A user's own metric says nothing about the task, and the caller puts it in the keys.
    given = options.get("metric")
    metric = given if isinstance(given, str) and not names_a_file(given) else None
    custom_metric = None if metric or given is None else getattr(given, "__name__", str(given))
    stated = Keys()
    if "positive" in options:
        stated["positive"] = str(options["positive"])
    if "probability" in options:
        stated["probability"] = options["probability"]
    if "classes" in options:
        stated["classes"] = as_names(options["classes"])
    name = _choose_task(clues, metric, stated, file)
    task = TASKS[name]
    length = {"k": k} if (k := task.detection.list_length(clues)) > 1 else {}
    named = None if custom_metric else metric or task.detection.metric(clues)
    chosen = metric_name(named or task.metrics[0], **length)
    keys: Keys = {"task": name, "metric": chosen}
    keys |= {"id": id} if id else {}
    keys["target"] = targets if len(targets) > 1 else targets[0]
    own = {key: value for key, value in stated.items() if key in task.optional_keys}
    own = task.detection.keys(clues, custom_metric or chosen) | own
    summary = f"Task: {name}. Target: {', '.join(targets[:MAX_NAMED])}"
    summary += f" and {len(targets) - MAX_NAMED:,} more" if len(targets) > MAX_NAMED else ""
    summary += "".join(f" ({key} = {value})" for key, value in own.items())
    summary += f". Metric: {custom_metric or chosen}"
    summary += "." if given else " (a guess: --metric sets it)."
    return keys | own, summary


def _choose_task(clues: TargetClues, metric: str | None, stated: Keys, file: str) -> str:
    """Of the tasks that have the metric and the stated keys, the one that suits the target best."""
    names = [n for n in (tasks_with(metric) if metric else TASKS) if not TASKS[n].reads_log]
    if not names:
        raise InputError(
            f"{metric} needs a log with several rows for each user, and {file} does not look like "
            "one. Name its column of users with --id, and that of items with --target."
        )
    suits = {name: TASKS[name].detection.suitability(clues) for name in names}
    with_keys = [n for n in names if suits[n] and stated.keys() <= {*TASKS[n].optional_keys}]
    best = max(with_keys or names, key=lambda name: suits[name])
    if len(clues.columns) > 1 and not suits[best]:
        suited = [task for task in TASKS.values() if task.detection.suitability(clues)]
        if metrics := dict.fromkeys(name for task in suited for name in task.metrics):
            raise InputError(
                f"{file} has {len(clues.columns)} targets, which {metric} cannot score together. "
                f"Choose one with --target, or another --metric: {', '.join(metrics)}."
            )
        raise InputError(
            f"{file} has {len(clues.columns)} targets, and they must all be numbers, as for "
            "--metric rmse, or all be yes or no, as for --metric auc. Correct them or the metric, "
            "or choose among them with --target."
        )
    return best
