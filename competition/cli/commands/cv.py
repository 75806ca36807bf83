from competition.cli import options
from competition.cli.output import say, say_json
from competition.cli.scores import run_json, say_run


def command(
    contest: options.ContestName,
    data: options.Data = None,
    models: options.ModelNames = None,
    settings: options.Settings = None,
    folds: options.FoldCount = 5,
    split: options.Split = None,
    seed: options.Seed = 0,
    repeats: options.Repeats = 1,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    runs: options.Runs = options.RUNS,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Cross-validate models, and keep each as a run.

    --set KEY=A,B runs each value, and several such keys make a grid.
    """
    from competition.core.parallel import Workers
    from competition.runs.cross_validation import evaluate
    from competition.runs.folds import make_folds
    from competition.runs.model_spec import grid_of_specs
    from competition.runs.store import Store

    dataset = options.open_data(contest, data, encoding)
    names = models or [dataset.contest.model]
    specs = grid_of_specs(dataset.contest, names, options.parse_settings(settings))
    parts, workers = make_folds(dataset, folds, split, seed), Workers(jobs, scheduler)
    results: list[object] = []
    for run in evaluate(dataset, specs, parts, Store(runs), seed, repeats, workers, True):
        if not json:
            if results:
                say()
            say_run(run.info)
        results.append(run_json(run.info))
    if json:
        say_json(results[0] if len(results) == 1 else results)
