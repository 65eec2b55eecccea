"""faiss's exact search, writing the same records. It holds every key in memory, and checks nothing."""

import sys
from pathlib import Path

import faiss
import numpy as np

queries_path, keys_path, metric, top, output = sys.argv[1:]
queries, keys = np.load(queries_path), np.load(keys_path)
if metric == "cosine":
    faiss.normalize_L2(queries)
    faiss.normalize_L2(keys)
index = faiss.IndexFlatIP(keys.shape[1])
index.add(keys)
scores, places = index.search(queries, int(top))

with Path(output).open("w") as file:
    file.write("query,key,rank,score\n")
    for query, best in enumerate(zip((places + 1).tolist(), scores.tolist(), strict=True), 1):
        file.writelines(
            f"{query},{key},{rank},{score}\n" for rank, (key, score) in enumerate(zip(*best, strict=True), 1)
        )
