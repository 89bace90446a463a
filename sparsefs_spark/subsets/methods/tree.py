"""Selection by the features that a pruned decision tree uses."""

import math
from collections.abc import Sequence

import numpy as np

from sparsefs_spark.errors import InputError
from sparsefs_spark.models.sample import scale_classes
from sparsefs_spark.subsets.class_shares import class_shares
from sparsefs_spark.subsets.measures.levels import signed_ranks
from sparsefs_spark.subsets.measures.partition import CODE_LENGTH, cell_costs
from sparsefs_spark.subsets.methods.kinds import Selector, Shortlist
from sparsefs_spark.subsets.methods.picks import Picks, best_by_gain, check_request
from sparsefs_spark.subsets.patterns import Patterns
from sparsefs_spark.subsets.subsample import thin

PATTERN_LIMIT = 100_000
NON_ZERO_LIMIT = 2_000_000
DEPTH_LIMIT = 128
LEAF_LIMIT = 4_096


def decision_tree(
    patterns: Patterns, *, size: int | None = None, keep: Sequence[int] = (), seed: int = 0, balanced: bool = True
) -> Picks:
    """The columns that a pruned information-gain tree tests, best first and at most `size` of them.

    After Cardie, who used C4.5. Ours is scikit-learn's binary tree, pruned by description length (Quinlan and
    Rivest, 1989) on the true row counts, since C4.5's error estimate means nothing once classes are reweighted.
    A gain is the information, in bits a row, of all the splits on the column. The tree is greedy, so it misses features
    that matter only together, such as those of a parity among much noise.
    """
    try:
        from sklearn.tree import DecisionTreeClassifier
    except ImportError as error:
        raise InputError("decision-tree needs scikit-learn: install the extra sparsefs-spark[sklearn]") from error

    limit, kept = check_request(patterns, size, keep)
    shares = class_shares(patterns.class_rows, balanced)
    random = np.random.default_rng(seed)
    sample = thin(patterns, PATTERN_LIMIT, NON_ZERO_LIMIT, random)
    sample.require_room(2 * min(LEAF_LIMIT, len(sample.weights)))
    ranks = signed_ranks(sample.matrix)
    model = DecisionTreeClassifier(
        criterion="entropy", max_depth=DEPTH_LIMIT, max_leaf_nodes=LEAF_LIMIT, random_state=random.integers(2**32)
    )
    tree = model.fit(ranks, sample.classes, scale_classes(sample.classes, sample.weights, shares)).tree_
    left, right, width = tree.children_left, tree.children_right, ranks.shape[1]
    counts = sample.class_counts(model.apply(ranks), tree.node_count, sample.weights)
    # A split names its column and a cut between two of the column's values, and marks two more nodes as leaf or split.
    spans = (ranks.max(axis=0) - ranks.min(axis=0)).toarray().ravel()
    split_bits = math.log2(width) + np.log2(np.maximum(spans, 1))[np.maximum(tree.feature, 0)] + 2
    splits = _prune(left, right, counts, split_bits)
    entropy = tree.impurity * tree.weighted_n_node_samples
    gains = np.bincount(tree.feature[splits], entropy[splits] - entropy[left[splits]] - entropy[right[splits]], width)
    return best_by_gain(gains.astype(np.float64), limit, kept, eligible=np.isin(np.arange(width), tree.feature[splits]))


def _prune(left: np.ndarray, right: np.ndarray, counts: np.ndarray, split_bits: np.ndarray) -> np.ndarray:
    """The nodes that stay splits in the tree with the shortest description. `counts` holds the leaves' classes.

    A node comes before its children, and a leaf's `left` is negative.
    """
    inner = np.flatnonzero(left >= 0)
    for node in inner[::-1]:
        counts[node] = counts[left[node]] + counts[right[node]]
    bits = cell_costs(counts, CODE_LENGTH)
    stays = np.zeros(len(left), bool)
    for node in inner[::-1]:
        divided = split_bits[node] + bits[left[node]] + bits[right[node]]
        stays[node], bits[node] = divided < bits[node], min(divided, bits[node])
    for node in inner:
        stays[[left[node], right[node]]] &= stays[node]
    return np.flatnonzero(stays)


DECISION_TREE = Selector(decision_tree, Shortlist(1000, 4, 20_000), PATTERN_LIMIT, NON_ZERO_LIMIT)
