"""What a user would write with pandas and mlxtend: python pandas_script.py FILE SUPPORT"""

import json
import sys
from pathlib import Path

import pandas as pd
from mlxtend.frequent_patterns import fpgrowth
from mlxtend.preprocessing import TransactionEncoder

path, support = Path(sys.argv[1]), float(sys.argv[2])
if path.suffix == ".csv":
    baskets = pd.read_csv(path, dtype=str).groupby("Order")["Item"].agg(list).tolist()
else:
    baskets = [line.split() for line in path.read_text().splitlines()]
encoder = TransactionEncoder()
flags = encoder.fit(baskets).transform(baskets, sparse=sys.argv[3] == "sparse")
make = pd.DataFrame.sparse.from_spmatrix if sys.argv[3] == "sparse" else pd.DataFrame
found = fpgrowth(make(flags, columns=encoder.columns_), min_support=support, use_colnames=True)
print(json.dumps({"itemsets": [{"count": round(share * len(baskets))} for share in found["support"]]}))
