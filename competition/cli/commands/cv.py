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
    from competition.evaluation import evaluate
    from competition.folds import make_folds
    from competition.jobs import Workers
    from competition.recipes import grid_of_recipes
    from competition.runs.store import Store

    dataset = options.open_data(contest, data, encoding)
    names = models or [dataset.contest.model]
    recipes = grid_of_recipes(dataset.contest, names, options.parse_settings(settings))
    parts, workers = make_folds(dataset, folds, split, seed), Workers(jobs, scheduler)
    results: list[object] = []
    for run in evaluate(dataset, recipes, parts, Store(runs), seed, repeats, workers, True):
        if not json:
            if results:
                say()
            say_run(run.info)
        results.append(run_json(run.info))
    if json:
        say_json(results[0] if len(results) == 1 else results)
