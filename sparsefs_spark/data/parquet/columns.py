"""The label, feature and weight columns of Arrow record batches, from Parquet files or from Spark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from sparsefs_spark.data.arrays import Fault, label_codes, raw_rows, rows_with
from sparsefs_spark.data.arrow import as_mask, to_numpy
from sparsefs_spark.data.batch import Batch
from sparsefs_spark.data.row_checks import RawRows
from sparsefs_spark.errors import InputError, first_few, quoted
from sparsefs_spark.settings.sections import BaselineReading, Reading

Entries = tuple[np.ndarray, np.ndarray, np.ndarray, list[Fault]]
"""A batch's `indptr`, `ids` and `values`, and the faults found in them."""


@dataclass(frozen=True)
class Columns:
    """The columns to read. `features` is one column, or one of indices and one of values.

    `width` is the size of every row's vector. Maps, and indices with values, have ids and no width. So have lists
    of whole numbers, if they are `bare_ids`. The `carried` columns go into the batches as they are.
    A `baseline` is one of those.
    """

    label: str
    features: tuple[str, ...]
    weight: str | None
    width: int | None = None
    bare_ids: bool = False
    carried: tuple[str, ...] = ()
    each_label: bool = False
    codes: tuple[tuple[int, int], ...] = field(default=(), compare=False)  # as in a FeatureSpace
    baseline: str | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.label, *self.features, *filter(None, [self.weight]), *self.carried]))

    def hold_id_lists(self, schema: pa.Schema) -> bool:
        return self.bare_ids and _is_list(schema.field(self.features[0]).type, pa.types.is_integer)

    def hold_vectors(self, schema: pa.Schema, origin: str) -> bool:
        """Check the columns' types, and say whether the features are vectors."""
        kinds = [schema.field(name).type for name in self.features]
        is_vector = len(kinds) == 1 and (_is_vector(kinds[0]) or _is_list(kinds[0], _is_number))
        if len(kinds) == 2:
            has_ids = _is_list(kinds[0], pa.types.is_integer) and _is_list(kinds[1], _is_number)
        else:
            has_ids = pa.types.is_map(kinds[0]) and pa.types.is_integer(kinds[0].key_type)
            has_ids = has_ids and _is_number(kinds[0].item_type)
        label = schema.field(self.label).type
        is_label = _is_label(label) or (self.each_label and _is_list(label, _is_label))
        forms = "a vector, an array of numbers, a map of whole numbers to numbers, or INDICES,VALUES arrays"
        for names, is_right, expected in [
            (self.features, is_vector or has_ids, forms),
            ([self.label], is_label, "numbers, booleans or text"),
            ([self.weight], self.weight is None or _is_number(schema.field(self.weight).type), "numbers"),
            ([self.baseline], self.baseline is None or _is_number(schema.field(self.baseline).type), "probabilities"),
        ]:
            if not is_right:
                found = " and ".join(f"{quoted(str(name))} holds {schema.field(name).type}" for name in names)
                raise InputError(f"{origin}: the column {found}, not {expected}")
        return is_vector and not self.hold_id_lists(schema)

    def decode(self, records: pa.RecordBatch) -> RawRows:
        columns = [records.column(name) for name in self.features]
        if self.width is not None:
            indptr, ids, values, faults = _vectors(columns[0], self.width)
        elif len(columns) == 2:
            indptr, ids, values, faults = _pairs(*columns)
        else:
            indptr, ids, values, faults = (_map if pa.types.is_map(columns[0].type) else _id_lists)(columns[0])
        nulls = [
            (_nulls(records.column(name)), f"the column {quoted(name)} is null")
            for name in self.names
            if records.column(name).null_count and name not in self.carried
        ]
        weights = _numbers(records.column(self.weight)) if self.weight else None
        batch = Batch(indptr, ids, values, *label_codes(records.column(self.label)), weights)
        batch = replace(batch, carried=records.select(list(self.carried))) if self.carried else batch
        return raw_rows(batch, self.width, nulls + faults)


def holds_features(names: Sequence[str], reading: Reading) -> bool:
    """Whether data with these columns is already encoded, and not a raw table."""
    name = reading.features_column
    return not reading.columns and (name in names or name != Reading.features_column)


def find_columns(reading: Reading, names: Sequence[str], origin: str) -> Columns:
    """Return the columns that the settings name, which must be among `names`."""
    whole = reading.features_column
    features = (whole,) if whole in names else tuple(name.strip() for name in whole.split(",", 1))
    weight = reading.weight_column or ("weight" if reading.weighted else None)
    bare_ids, carried = reading.bare_ids and len(features) == 1, reading.target_columns
    columns = Columns(reading.label_columns[0], features, weight, None, bare_ids, tuple(carried), reading.each_label)
    found = first_few(names, 20, quoted)
    if lacking := next((name for name in carried if name not in names), None):
        raise InputError(f"{origin} has no column {quoted(lacking)}; set {carried[lacking]} to one of {found}")
    for role, own in (("label", [columns.label]), ("features", features), ("weight", [columns.weight])):
        for name in filter(None, own):
            if name not in names:
                raise InputError(f"{origin} has no {role} column {quoted(name)}; set --{role}-column to one of {found}")
            if names.count(name) > 1:
                raise InputError(f"{origin} has two columns called {quoted(name)}")
    if isinstance(reading, BaselineReading) and (baseline := reading.baseline_column) in names:
        return replace(columns, carried=tuple(dict.fromkeys([*carried, str(baseline)])), baseline=baseline)
    return columns


def attribute_names(metadata: Mapping[str, Any]) -> dict[int, str]:
    """The feature names in the metadata of a Spark ML vector column."""
    groups = metadata.get("ml_attr", {}).get("attrs", {}).values()
    return {attribute["idx"]: attribute["name"] for group in groups for attribute in group if "name" in attribute}


def nominal_columns(metadata: Mapping[str, Any]) -> tuple[tuple[int, int], ...]:
    """The positions that the same metadata marks as category codes, as ranges."""
    return tuple(
        (own["idx"], own["idx"] + 1) for own in metadata.get("ml_attr", {}).get("attrs", {}).get("nominal", ())
    )


def vector_size(vector: Mapping[str, Any] | Sequence[float]) -> int:
    """The size of one stored vector or array."""
    if not isinstance(vector, Mapping):
        return len(vector)
    return len(vector["values"] or ()) if vector["size"] is None else vector["size"]


def _is_number(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)


def _is_label(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return _is_number(kind) or kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_list(kind: pa.DataType, is_item: Any) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and is_item(kind.value_type)


def _is_vector(kind: pa.DataType) -> bool:
    """Spark's VectorUDT. A dense one has a null size and null indices."""
    parts = {part.name: part.type for part in kind} if pa.types.is_struct(kind) else {}
    return (
        parts.keys() == {"type", "size", "indices", "values"}
        and pa.types.is_integer(parts["size"])
        and _is_list(parts["indices"], pa.types.is_integer)
        and _is_list(parts["values"], _is_number)
    )


def _nulls(array: pa.Array) -> np.ndarray:
    return as_mask(array.is_null())


def _numbers(array: pa.Array) -> np.ndarray:
    return to_numpy(array if array.type == pa.float64() else array.cast(pa.float64(), safe=False))


def _flat(lists: pa.Array, what: str) -> tuple[np.ndarray, pa.Array, list[Fault]]:
    """Return where each list starts, all of their items, and the rows that have a null one."""
    if pa.types.is_fixed_size_list(lists.type):
        lists = lists.cast(pa.large_list(lists.type.value_type))
    offsets = to_numpy(lists.offsets)
    indptr = np.subtract(offsets, offsets[0], dtype=np.int64)
    items = lists.values.slice(offsets[0], indptr[-1])
    return indptr, items, [(rows_with(indptr, _nulls(items)), f"{what} is null")] if items.null_count else []


def _pairs(indices: pa.Array, values: pa.Array, is_dense: np.ndarray | None = None) -> Entries:
    """Join lists of indices and of values. Rows that are dense number their own values."""
    index_starts, flat_indices, index_faults = _flat(indices, "an index")
    indptr, flat_values, faults = _flat(values, "a value")
    ids = to_numpy(flat_indices).astype(np.uint64)
    if not np.array_equal(index_starts, indptr):
        lengths, index_lengths = np.diff(indptr), np.diff(index_starts)
        is_paired = lengths == index_lengths
        positions = (np.arange(indptr[-1]) - np.repeat(indptr[:-1], lengths)).view(np.uint64)
        positions[np.repeat(is_paired, lengths)] = ids[np.repeat(is_paired, index_lengths)]
        ids, is_whole = positions, is_paired if is_dense is None else is_paired | is_dense
        faults.append((~is_whole, "the indices and the values differ in length"))
    return indptr, ids, _numbers(flat_values), index_faults + faults


def _id_lists(column: pa.Array) -> Entries:
    indptr, ids, faults = _flat(column, "an id")
    return indptr, to_numpy(ids).astype(np.uint64), np.ones(len(ids)), faults


def _map(column: pa.Array) -> Entries:
    indptr, pairs, faults = _flat(column, "an entry")
    keys, values = pairs.flatten()
    if values.null_count:
        faults.append((rows_with(indptr, _nulls(values)), "a value is null"))
    return indptr, to_numpy(keys).astype(np.uint64), _numbers(values), faults


def _vectors(column: pa.Array, width: int) -> Entries:
    if pa.types.is_struct(column.type):
        indices, values, stated = column.field("indices"), column.field("values"), column.field("size")
    else:
        indices, values = pa.nulls(len(column), pa.list_(pa.int32())), column
        stated = pa.nulls(len(column), pa.int32())
    is_dense = _nulls(stated) if stated.null_count else None
    indptr, ids, numbers, faults = _pairs(indices, values, is_dense)
    sizes = to_numpy(stated) if is_dense is None else np.where(is_dense, np.diff(indptr), to_numpy(stated))
    return indptr, ids, numbers, [(sizes != width, f"the vector's size is not {width:,}, as the first's is"), *faults]
