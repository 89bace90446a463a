"""One small data set, in each of the forms that the package reads."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse
from sklearn.metrics import mutual_info_score

WIDTH, EMPTY_COLUMN, PLANTED = 12, 5, [0, 3, 7]
NAMES = [f"f{column}" for column in range(WIDTH)]


def sample(rows=400, seed=0):
    """A CSR matrix and its labels. Only the PLANTED columns depend on the class."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < 0.3).astype(int)
    rates = np.full((rows, WIDTH), 0.15)
    rates[np.ix_(y == 1, PLANTED)] = [0.6, 0.95, 0.75]
    rates[:, EMPTY_COLUMN] = 0
    dense = (random.random(rates.shape) < rates) * random.choice([1, 2, 3.5], rates.shape)
    return scipy.sparse.csr_matrix(dense), y


def information(X, y):
    """scikit-learn's mutual information of each column, which is ours without smoothing."""
    return np.array([mutual_info_score(column.astype(str), y) for column in X.toarray().T])


def stored_vector(row, dense=False):
    if dense:
        return {"type": 1, "size": None, "indices": None, "values": row.toarray()[0].tolist()}
    return {"type": 0, "size": row.shape[1], "indices": row.indices.tolist(), "values": row.data.tolist()}


def feature_columns(X, form):
    indices, values = [row.indices.tolist() for row in X], [row.data.tolist() for row in X]
    if form == "pair":
        return {"ids": pa.array(indices, pa.large_list(pa.int16())), "values": pa.array(values, pa.list_(pa.float32()))}
    if form == "map":
        pairs = [list(zip(own, numbers, strict=True))[::-1] for own, numbers in zip(indices, values, strict=True)]
        return {"features": pa.array(pairs, pa.map_(pa.int64(), pa.float64()))}
    if form in ("array", "fixed"):
        return {"features": pa.array(X.toarray().tolist(), pa.list_(pa.float64(), WIDTH if form == "fixed" else -1))}
    return {"features": pa.array([stored_vector(row, form == "mixed" and at % 3 == 0) for at, row in enumerate(X)])}


def write_parquet(path, X, y, form="vector", **more):
    pq.write_table(pa.table({"label": y, **feature_columns(X, form), **more}), path, row_group_size=70)
    return path


def write_libsvm(path, X, y, first_id=0):
    rows = (" ".join(f"{i + first_id}:{x}" for i, x in zip(row.indices, row.data, strict=True)) for row in X)
    path.write_text("".join(f"{label} {row}\n" for label, row in zip(y, rows, strict=True)))
    return path


def vector_frame(spark, X, y, weights=None):
    """Sparse and dense vectors, mixed, with feature names."""
    import pyspark.ml.linalg as linalg

    vectors = [
        linalg.DenseVector(row.toarray()[0]) if at % 3 == 0 else linalg.SparseVector(WIDTH, row.indices, row.data)
        for at, row in enumerate(X)
    ]
    weights = np.ones(len(y)) if weights is None else weights
    rows = zip(map(float, y), vectors, map(float, weights), strict=True)
    frame = spark.createDataFrame(list(rows), ["label", "features", "weight"])
    attributes = [{"idx": column, "name": name} for column, name in enumerate(NAMES)]
    return frame.withMetadata("features", {"ml_attr": {"attrs": {"numeric": attributes}, "num_attrs": WIDTH}})
