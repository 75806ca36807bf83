"""Short names for runs, which differ within a group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from competition.runs.run import MAX_NAME, RunInfo, RunRef


def short_names(runs: Sequence[RunRef]) -> list[str]:
    """The user's name or else the label. Of one label, all but the latest say how they differ."""
    infos = [run.info for run in runs]
    by_age = sorted(runs, key=lambda run: (not run.name, run.used, run.info.created))
    latest = {run.info.label: run.info for run in by_age}
    names = [
        run.name or run.info.label + _difference(run.info, latest[run.info.label]) for run in runs
    ]
    counts = Counter(names)
    long = [info for info in infos if len(info.label) > MAX_NAME]
    of_model = Counter(info.model for info in long)
    with_setting = Counter(
        (info.model, k, str(v)) for info in long for k, v in info.changed.items()
    )
    for i, run in enumerate(runs):
        if not run.name and (len(names[i]) > MAX_NAME or counts[names[i]] > 1):
            # The rarest settings tell a run apart best, and those that all runs have do not.
            info = run.info
            shared = {k: with_setting[info.model, k, str(v)] for k, v in info.changed.items()}
            rarest = sorted(shared, key=shared.__getitem__)
            own = {k: info.changed[k] for k in rarest if shared[k] < of_model[info.model]}
            names[i] = replace(info, changed=own or info.changed).abbreviation
    return names


def _difference(info: RunInfo, latest: RunInfo) -> str:
    if info.id == latest.id:
        return ""
    is_edited = any(latest.user_code.get(name, own) != own for name, own in info.user_code.items())
    has_other_roles = info.trained_on.get("columns") != latest.trained_on.get("columns")
    differences = {
        "older code": info.kind == "model" and (is_edited or info.source != latest.source),
        f"seed {info.seed}": info.seed != latest.seed,
        "other features": not has_other_roles
        and info.trained_on.get("features") != latest.trained_on.get("features"),
        "other column roles": has_other_roles,
        "other parameters": info.parameters != latest.parameters
        and info.source == latest.source
        and info.kind == "model",
        "other extra rows": info.trained_on.get("extra") != latest.trained_on.get("extra"),
        "other library versions": info.versions != latest.versions,
    }
    return f" ({', '.join(text for text, holds in differences.items() if holds) or 'earlier'})"
