"""The metric that a user names: one of the task's, or a function of their own."""

import re
from dataclasses import replace
from pathlib import Path

from competition.core.contest import Contest
from competition.core.metrics import find_metric
from competition.core.user_code import UserCode, names_a_file
from competition.tasks import TASKS
from competition.tasks.custom_metrics import unsettled_metric
from models.errors import InputError, unknown

MAX_K = 100
# Other usual names, as Kaggle and scikit-learn have them.
ALIASES = {
    "rocauc": "auc",
    "crossentropy": "logloss",
    "f1macro": "macro-f1",
    "macrof1": "macro-f1",
    "f1micro": "micro-f1",
    "f1samples": "samples-f1",
    "qwk": "kappa",
    "balancedaccuracy": "balanced-accuracy",
    "averageprecision": "average-precision",
    "prauc": "average-precision",
    "matthews": "mcc",
    "normalizedgini": "gini",
}


def metric_name(given: str, k: int = Contest.k) -> str:
    """The metric's canonical name. `k` is the default for one that needs it and gives none."""
    text = given.strip().lower()
    if match := re.fullmatch(r"(map|ndcg|recall(?=@))(?:@(?:k|([0-9]{1,9})))?", text):
        if not 1 <= (k := int(match[2] or k)) <= MAX_K:
            raise InputError(f"The k of {match[1]}@k must be from 1 to {MAX_K}.")
        return f"{match[1]}@{k}"
    plain = re.sub(r"[-_ ]", "", text)
    return ALIASES.get(plain, "logloss" if plain == "logloss" else text)


def tasks_with(metric: str) -> list[str]:
    """The names of the tasks that have this metric."""
    name = re.sub(r"@\d+$", "@k", metric_name(metric))
    if tasks := [key for key, task in TASKS.items() if name in task.metrics]:
        return tasks
    raise unknown("metric", metric, dict.fromkeys(m for t in TASKS.values() for m in t.metrics))


def with_metric(contest: Contest, given: object, folder: Path = Path()) -> Contest:
    task = TASKS[contest.task]
    if not isinstance(given, str) or names_a_file(given):
        code = UserCode.find(given, "metric", folder)
        custom = unsettled_metric(code, task.target.custom_metric_forms)
        return replace(contest, metric=custom.name, custom_metric=custom)
    current = re.fullmatch(r"\w+@(\d+)", contest.metric)  # its k may be the sample's
    name = metric_name(given, int(current[1]) if current else contest.k)
    if re.sub(r"@\d+$", "@k", name) not in task.metrics:
        raise unknown(f"{contest.task} metric", given, task.metrics)
    k = (find_metric(name).k or contest.k) if "k" in task.optional_keys else contest.k
    return replace(contest, metric=name, k=k, custom_metric=None)
