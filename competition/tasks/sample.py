"""What a sample submission's columns are."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from competition.core.contest import Contest
from competition.readers.header import name_key
from models.errors import InputError


def default_sample(contest: Contest, columns: Sequence[str]) -> pl.DataFrame:
    """For a contest without a sample: the id, and the predicted columns."""
    return pl.DataFrame(schema=dict.fromkeys(filter(None, (contest.roles.id, *columns)), pl.String))


def match_columns(header: Collection[str], names: Sequence[str]) -> list[str] | None:
    """The column of each class or target: its name, perhaps within a common prefix and suffix."""
    if all(name in header for name in names):
        return list(names)
    keys, longest = {name_key(column): column for column in header}, name_key(max(names, key=len))
    frames = [
        (key[: match.start()], key[match.end() :])
        for key in keys
        for match in re.finditer(re.escape(longest), key)
    ]
    for prefix, suffix in sorted(frames, key=lambda frame: len("".join(frame))):
        wanted = [prefix + name_key(name) + suffix for name in names]
        if len(set(wanted)) == len(names) and all(key in keys for key in wanted):
            return [keys[key] for key in wanted]
    return None


def id_column(
    contest: Contest, sample: pl.DataFrame, predicted: int, named: Collection[str] = ()
) -> str | None:
    """The sample's id, beside so many `predicted` columns, of which some may be `named` already."""
    if not any(map(str.isalpha, "".join(sample.columns))) and not named:
        raise InputError(
            f"{contest.sample}, line 1: {','.join(sample.columns)[:60]!r} looks like data. "
            "Add the header, or remove the file."
        )
    if sample.width == predicted:
        return None
    if sample.width != predicted + 1:
        wanted = "the prediction" if predicted == 1 else f"{predicted} predicted columns"
        raise InputError(
            f"{contest.sample} has the columns {', '.join(sample.columns[:30])}. A submission "
            f"holds {wanted}, and beside that at most the contest's id column. Other columns, "
            "such as a label beside its probability or an id in several columns, are not "
            "supported. Keep one id and one prediction in the sample, and add the others to "
            "podium's file afterwards."
        )
    roles = contest.roles

    def like_an_id(name: str) -> tuple[bool, bool, int, bool]:
        cells, key = sample[name].head(1000), name_key(name)
        is_target = key in map(name_key, roles.targets)
        plain = not cells.str.contains(r"[. ]").any()
        return key == name_key(roles.id or ""), not is_target, cells.n_unique(), plain

    return max((name for name in sample.columns if name not in named), key=like_an_id)
