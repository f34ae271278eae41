"""From a pandas or polars frame with an item a row, to a frame of rules with one item on the right."""

from typing import Any

import pandas as pd

from benchmarks import datasets
from benchmarks.contenders.turns import serve, task

job = task()
baskets, support, confidence = datasets.baskets(job["data"], job.get("size")), job["support"], 0.30001
columns = {
    "Order": [10**6 + order for order, basket in enumerate(baskets) for _ in basket],
    "Item": [f"Article {item}" for basket in baskets for item in basket],
}


def ours(frame: Any) -> int:
    from patternstream import mine_itemsets

    settings = {"support": support, "min_confidence": confidence, "guarantee": "none", "max_itemsets": 10**6}
    return len(mine_itemsets(frame, id="Order", items="Item", **settings).rules_frame(job["frame"]))


def _with_one_consequent(rules: Any) -> int:
    return sum(len(each) == 1 for each in rules["consequents"])


def rusket(frame: Any) -> int:
    """Through its sparse matrix, which is ten times as fast as its `FPGrowth.from_transactions`."""
    from rusket import association_rules, fpgrowth, from_transactions_csr

    matrix, names = from_transactions_csr(frame, "Order", "Item")
    found = fpgrowth(matrix, support, column_names=names)
    return _with_one_consequent(association_rules(found, matrix.shape[0], min_threshold=confidence))


def mlxtend(frame: Any) -> int:
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    lists, encoder = frame.groupby("Order")["Item"].agg(list).tolist(), TransactionEncoder()
    flags = pd.DataFrame.sparse.from_spmatrix(
        encoder.fit_transform(lists, sparse=True), columns=encoder.columns_
    )
    found = fpgrowth(flags, support, use_colnames=True)
    return _with_one_consequent(association_rules(found, len(lists), min_threshold=confidence))


if job["frame"] == "polars":
    import polars as pl

    given: Any = pl.DataFrame(columns)
else:
    given = pd.DataFrame(columns)
serve({"ours": ours, "rusket": rusket, "mlxtend": mlxtend}[job["library"]], int, lambda: given)
