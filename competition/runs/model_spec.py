"""A model as the user names it: which one, and with which parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from competition.core.contest import Contest
from competition.core.user_code import UserCode, names_a_file
from competition.runs.run import Run
from models import registry
from models.base import Model
from models.errors import InputError


@dataclass(frozen=True)
class ModelSpec:
    name: str
    model: Model  # never fitted itself; each fit works on a copy
    changed: dict[str, object]  # the parameters that differ from the defaults
    code: UserCode | None = None  # of a user's own model
    is_literal: bool = False  # whether that is only a library's class and plain parameters

    def with_params(self, contest: Contest, params: Mapping[str, object]) -> "ModelSpec":
        if self.code is None:
            return make_spec(contest, self.name, self.changed | dict(params))
        return replace(
            self, model=self.model.with_params(params), changed=self.changed | dict(params)
        )


def make_spec(
    contest: Contest, model: object = None, settings: Mapping[str, object] | None = None
) -> ModelSpec:
    """`model` is a name, "FILE.py:Name", an estimator or its class, or None for the default."""
    if isinstance(model, Run):
        raise InputError(
            "This is a finished run, not a model. Its predictions are run.oof.to_pandas() and "
            "run.test.to_pandas()."
        )
    model = contest.model if model is None else model
    if isinstance(model, str) and not names_a_file(model):
        base = registry.create(contest.task, model)
        configured, defaults = base.with_params(settings or {}), base.parameters()
        changed = {k: value for k, value in configured.parameters().items() if value != defaults[k]}
        return ModelSpec(model, configured, changed)
    from competition.runs.user_models import UserModel

    own = UserModel.of(model, settings or {})
    return ModelSpec(own.code.label, own, own.settings(), own.code, own.description.is_literal)


def grid_of_specs(
    contest: Contest, models: Sequence[str], settings: Mapping[str, str]
) -> list[ModelSpec]:
    """Each model at every point of the grid. A key goes to the models that have it."""
    bases = [make_spec(contest, model).model for model in models]
    for key in settings:
        if not any(base.accepts(key) for base in bases):
            # The model with the most parameters is the likeliest to have been meant.
            max(bases, key=lambda base: len(base.parameters())).with_params({key: settings[key]})
    return [
        make_spec(contest, model, point)
        for model, base in zip(models, bases, strict=True)
        for point in _grid({k: v for k, v in settings.items() if base.accepts(k)})
    ]


def _grid(settings: Mapping[str, str]) -> list[dict[str, str]]:
    """Every combination of the comma-separated values. Commas inside brackets do not separate."""
    choices = [_values(text) for text in settings.values()]
    return [dict(zip(settings, values, strict=True)) for values in product(*choices)]


def _values(text: str) -> list[str]:
    values, depth = [""], 0
    for letter in text:
        if letter in "([{":
            depth += 1
        elif letter in ")]}":
            depth -= 1
        if letter == "," and depth == 0:
            values.append("")
        else:
            values[-1] += letter
    return list(dict.fromkeys(value.strip() for value in values))
