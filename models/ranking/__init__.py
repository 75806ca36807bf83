"""Models that rank items for a query."""

from models.entry import Entry

MODELS = {
    "rerank": Entry(
        "models.ranking.rerank.model:Rerank",
        "Candidates from similar queries, reordered by LightGBM with time and visit features",
    ),
    "query-nb": Entry(
        "models.ranking.query_nb:QueryNB",
        "The report's final system: query match, nearest query, catalog names, date; and spelling",
    ),
    "query-exact-nb": Entry(
        "models.ranking.query_nb:QueryNB",
        "Naive Bayes on the query's concatenated words and on its numbers",
        {"nearest": False, "names": False, "date": False, "spelling": False},
    ),
    "popular": Entry("models.ranking.popular:Popular", "The most clicked items of the category"),
}
