"""What a user would write with pandas and mlxtend, or polars and rusket: python scripts.py LIBRARY FILE"""

import json
import sys

SUPPORT, SINCE = 0.01, "2026-03-03"


def with_mlxtend(path: str) -> list[int]:
    import pandas as pd
    from mlxtend.frequent_patterns import fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    frame = pd.read_csv(path, parse_dates=["Date"]) if path.endswith(".csv") else pd.read_parquet(path)
    frame = frame[(frame["Quantity"] > 0) & (frame["Date"] >= SINCE)]
    baskets = frame.groupby("Order")["Item"].agg(list).tolist()
    encoder = TransactionEncoder()
    flags = encoder.fit(baskets).transform(baskets, sparse=True)
    found = fpgrowth(
        pd.DataFrame.sparse.from_spmatrix(flags, columns=encoder.columns_), SUPPORT, use_colnames=True
    )
    return [round(share * len(baskets)) for share in found["support"]]


def with_rusket(path: str) -> list[int]:
    import polars as pl
    import rusket

    frame = pl.read_csv(path, try_parse_dates=True) if path.endswith(".csv") else pl.read_parquet(path)
    frame = frame.filter(pl.col("Quantity") > 0, pl.col("Date") >= pl.lit(SINCE).str.to_datetime())
    matrix, names = rusket.from_transactions_csr(frame.select("Order", "Item"), "Order", "Item")
    found = rusket.fpgrowth(matrix, SUPPORT, column_names=names)
    return [round(share * matrix.shape[0]) for share in found["support"]]


counts = {"mlxtend": with_mlxtend, "rusket": with_rusket}[sys.argv[1]](sys.argv[2])
print(json.dumps({"itemsets": [{"count": count} for count in counts]}))
