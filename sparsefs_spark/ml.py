"""The selector as a Spark ML Estimator and Model. Features are positions in the vector, from 0."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.ml import Estimator, Model
from pyspark.ml.feature import VectorSizeHint, VectorSlicer
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import VectorUDT
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsReader, DefaultParamsWritable, DefaultParamsWriter
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.functions import array, from_json, struct, to_json
from pyspark.sql.types import ArrayType, StructField, StructType

from sparsefs_spark.commands.common.job import Path
from sparsefs_spark.data.feature_space import FeatureSpace
from sparsefs_spark.data.parquet.columns import attribute_names
from sparsefs_spark.data.results.json_files import read_json
from sparsefs_spark.data.storage.location import Location, in_memory
from sparsefs_spark.engines.factory import is_connect
from sparsefs_spark.engines.spark.frames import dataframes
from sparsefs_spark.errors import InputError, quoted
from sparsefs_spark.estimators import fitting
from sparsefs_spark.estimators.encoded_frames import with_encoded
from sparsefs_spark.estimators.params import PARAM_OF, SelectorParams, setter, setting_param
from sparsefs_spark.estimators.saving import FORMAT, save_files, saved_files
from sparsefs_spark.selection.names import write_names
from sparsefs_spark.selection.result import NAMES, Selection, open_selection
from sparsefs_spark.settings.sections import Reading

__all__ = ["SparseFeatureSelector", "SparseFeatureSelectorModel"]

ANY_COLUMNS = FeatureSpace.of_columns(None)


class SparseFeatureSelector(
    Estimator["SparseFeatureSelectorModel"], SelectorParams, DefaultParamsReadable, DefaultParamsWritable
):
    """Select the features of a vector column, or of the raw columns in `inputCols`, that tell its classes apart.

    It takes the keywords of `UnivariateFeatureSelector` and `ChiSqSelector`, and `weightCol`, `by`, `formulas`,
    `zeroShare`, `bandwidth`, `positive`, `minRows`, `keep`, `exclude` and `seed`. Any of `method`, `measure`, `unit`,
    `crosses`, `costs`, `budget`, `baselineCol` and `resamples` makes it search. `explainParams()` describes them all.
    """

    setLabelCol, setWeightCol = setter("labelCol"), setter("weightCol")
    setSelectionMode, setSelectionThreshold = setter("selectionMode"), setter("selectionThreshold")
    setFeatureType, setLabelType, setSelectorType = setter("featureType"), setter("labelType"), setter("selectorType")
    setNumTopFeatures, setPercentile = setter("numTopFeatures"), setter("percentile")
    setFpr, setFdr, setFwe = setter("fpr"), setter("fdr"), setter("fwe")
    setBy, setFormulas, setPositive = setter("by"), setter("formulas"), setter("positive")
    setZeroShare, setBandwidth, setMinRows = setter("zeroShare"), setter("bandwidth"), setter("minRows")
    setKeep, setExclude, setSeed = setter("keep"), setter("exclude"), setter("seed")
    setMethod, setMeasure = setter("method"), setter("measure")
    setUnit, setCrosses, setCosts, setBudget = setter("unit"), setter("crosses"), setter("costs"), setter("budget")
    setBaselineCol, setResamples = setter("baselineCol"), setter("resamples")

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> "SparseFeatureSelectorModel":
        return self._fit_with(dataset, {})

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Fit a model for each map. Maps that name the same columns share one pass over the rows."""
        estimator, lock = self.copy(), threading.Lock()
        counted: dict[tuple, Selection] = {}

        def fit(index: int) -> tuple[int, SparseFeatureSelectorModel]:
            with lock:
                return index, estimator.copy(paramMaps[index])._fit_with(dataset, counted)

        return map(fit, range(len(paramMaps)))  # unlike a generator, it may be advanced by several threads

    def _fit_with(self, dataset: DataFrame, counted: dict[tuple, Selection]) -> "SparseFeatureSelectorModel":
        columns = self._columns()
        width = None
        if "columns" not in columns:
            dataset, width = dataframes.with_width(dataset, Reading(**columns))
            if self.value_of("featureType") == "categorical" and width:
                columns["categorical"] = f"0-{width - 1}"
        key = tuple(columns.items())
        settings = self._settings(width)
        if key in counted and not fitting.needs_rows(settings):
            counted[key] = fitting.cut_again(counted[key], settings, dataset.sparkSession)
        else:
            counted[key] = fitting.fit(dataset, settings | columns)
        model = SparseFeatureSelectorModel()._holding(counted[key])
        return self._copyValues(model._resetUid(self.uid))

    def write(self) -> "_Writer":
        return _Writer(self)

    @classmethod
    def read(cls) -> "_Reader":
        return _Reader(cls)


class SparseFeatureSelectorModel(Model, SelectorParams, DefaultParamsReadable, DefaultParamsWritable):
    """The fitted selector. `selection` has the features from best to worst, their scores and their counts."""

    firstId = setting_param("first_id", "firstId")
    selection: Selection

    def _holding(self, selection: Selection) -> Self:
        self.selection = selection
        return self

    @classmethod
    def fromSelection(cls, result: Path | Selection, *, first_id: int | None = None, **params: Any) -> Self:
        """Return a model for a saved selection. One from libsvm files needs `first_id`, the id of position 0."""
        selection = fitting.opened(result, SparkSession.active())
        if not selection.space.is_table:
            fitting.columns_of(selection, ANY_COLUMNS, first_id)
        recorded = {name: selection.settings.get(setting) for setting, name in PARAM_OF.items()}
        model = cls()._holding(selection)
        return model.setParams(**recorded | {"numTopFeatures": len(selection.features), "firstId": first_id} | params)

    @property
    def selectedFeatures(self) -> list[int]:
        """The selected positions, ascending, which is their order in the output. For a raw table they are ids."""
        if self.selection.space.is_table:
            return [feature for _, feature in sorted(zip(self.selection.slots, self.selection.features, strict=True))]
        return fitting.columns_of(self.selection, ANY_COLUMNS, self.value_of("firstId")).tolist()

    @property
    def scores(self) -> DataFrame:
        """A row for each feature that has a non-zero: its position, its scores, its name and `selected`."""
        scores = self.selection.score_columns
        table, ids = scores.to_arrow(), scores.features
        if self.selection.space.is_table:
            columns, names = ids, scores.to_arrow(named=True)["name"].cast(pa.string())
        else:
            known = {**self.selection.all_names, **self.selection.space.missing_names(ids.tolist())}
            columns = fitting.scored_columns(self.selection, self.value_of("firstId"))
            names = pa.array(map(known.get, ids.tolist()), pa.string()) if known else pa.nulls(len(ids), "str")
        table = table.set_column(0, "feature", pa.array(columns.view(np.int64))).add_column(1, "name", names)
        table = table.append_column("selected", pa.array(np.isin(ids, self.selection.ids)))
        return dataframes.frame_of(SparkSession.active(), table)

    def recut(self, **params: Any) -> Self:
        """Return a model with these Params changed, chosen from the stored counts. No row is read."""
        model = self.copy()
        if params.keys() & {"selectionMode", "selectorType", "numTopFeatures", "percentile", "fpr", "fdr", "fwe"}:
            model.clear(model.selectionThreshold)
        model.setParams(**params)
        for name in set(model._idle_limits()) - params.keys():  # they served the earlier cut
            model.clear(model.getParam(name))
        if params.keys() & {"labelCol", "weightCol", "inputCols", "featureType"}:
            raise InputError("other columns, labels or weights need the rows; fit again")
        if self.selection.space.kind == "ids" and params.keys() & {"keep", "exclude"}:
            raise InputError("the selection has libsvm ids, not positions; change keep and exclude with `select`")
        width = None if self.selection.space.is_table else self.selection.width or self.selection.features_seen
        settings = model._settings(width)
        if "exclude" not in params:  # the selection knows what they came to, even if their file is gone
            del settings["exclude"]
        model.selection = fitting.cut_again(self.selection, settings, SparkSession.active())
        return model

    def toVectorSlicer(self) -> VectorSlicer:
        """The same transform as a stock stage, which loads where this package is not installed."""
        if self.selection.space.is_table:
            raise InputError("a VectorSlicer takes vectors, and this model encodes raw columns")
        if not self.selection.features:
            raise InputError("no feature is selected, and a VectorSlicer needs one")
        return VectorSlicer(
            inputCol=self.getFeaturesCol(), outputCol=self.getOutputCol(), indices=self.selectedFeatures
        )

    def _transform(self, dataset: DataFrame) -> DataFrame:
        source, target = self.getFeaturesCol(), self.getOutputCol()
        if target in dataset.columns:
            raise InputError(f"the DataFrame already has the output column {quoted(target)}")
        if self.selection.space.is_table:
            return with_encoded(dataset, self.selection, target)
        if source not in dataset.columns:
            raise InputError(f"the DataFrame has no features column {quoted(source)}")
        names = attribute_names(dataset.schema[source].metadata)
        space = FeatureSpace.of_columns(_width_of(dataset, source), names)
        if len(columns := fitting.columns_of(self.selection, space, self.value_of("firstId"))):
            slicer, vectors = self.toVectorSlicer().setIndices(columns.tolist()), f"{self.uid}_vectors"
            with_vectors = dataset.select("*", _as_vectors(dataset.schema[source], vectors))
            if width := self.selection.width:  # a later row may differ from the first
                with_vectors = VectorSizeHint(inputCol=vectors, size=width).transform(with_vectors)
            return slicer.setInputCol(vectors).transform(with_vectors).drop(vectors)
        return dataset.withColumn(target, array_to_vector(array().cast("array<double>")))

    def write(self) -> "_ModelWriter":
        return _ModelWriter(self)

    @classmethod
    def read(cls) -> "_ModelReader":
        return _ModelReader(cls)


def _width_of(dataset: DataFrame, name: str) -> int | None:
    """The size of a column's vectors, from its metadata or else from the first one."""
    if (width := dataframes.stated_width(dataset, name)) is not None or dataset.isStreaming:
        return width
    first = dataset.select(_as_vectors(dataset.schema[name], "own")).dropna().head()
    return len(first[0]) if first else None


def _as_vectors(field: StructField, name: str) -> Column:
    """Any column that can be fitted, as the only kind that `VectorSlicer` takes."""
    column = dataframes.column_named(field.name)
    if isinstance(field.dataType, ArrayType):
        column = array_to_vector(column.cast("array<double>"))
    elif field.dataType != VectorUDT():  # MLlib's vector or a bare struct, which Spark will not cast to a vector
        column = from_json(to_json(struct(column.alias("own"))), StructType().add("own", VectorUDT()))["own"]
    return column.alias(name, metadata=field.metadata)


class _Writer(DefaultParamsWriter):
    def save(self, path: str) -> None:
        if self.shouldOverwrite and is_connect(self.sparkSession):  # PySpark's own way needs a JVM
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
            return self.saveImpl(path)
        return super().save(path)

    def saveImpl(self, path: str) -> None:
        super().saveImpl(path)
        save_files(self.sparkSession, path, self._write_files)

    def _write_files(self, folder: Location) -> None:
        """The selector has only its Params."""


class _Reader(DefaultParamsReader):
    def load(self, path: str) -> Any:
        stage, folder = super().load(path), saved_files(self.sparkSession, path)
        if (file := folder / FORMAT).stat():
            read_json(file)  # which refuses a newer format
        elif not stage.isDefined("by") and "auto" not in (stage.getSelectionMode(), stage.getSelectorType()):
            stage.setParams(by="mutual_info")  # the default of format version 1
        return self._with_files(stage, folder)

    def _with_files(self, stage: Any, folder: Location) -> Any:
        return stage


class _ModelWriter(_Writer):
    """Beside the Params, save `selection`, a result that the commands read too."""

    instance: SparseFeatureSelectorModel

    def _write_files(self, folder: Location) -> None:
        self.instance.selection.write(folder / "selection")


class _ModelReader(_Reader):
    def _with_files(self, stage: SparseFeatureSelectorModel, folder: Location) -> SparseFeatureSelectorModel:
        selection = open_selection(folder / "selection").copy_to(in_memory())
        if (file := folder / "names.json").stat() and (names := read_json(file)["names"]):  # format version 1
            write_names(selection.folder / NAMES, names)
            (selection := replace(selection, names_file=NAMES)).save()
        return stage._holding(selection)
