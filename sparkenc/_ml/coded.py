"""What the encoders that assign codes share: the order of the codes, or an explicit mapping."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from pyspark.sql import DataFrame

from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.statistics.codes import CodeAssignment, apply_mapping
from sparkenc._engine.statistics.fitting import finalize_statistics
from sparkenc._engine.statistics.shared_codes import assign_shared_codes
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc._engine.statistics.width import OutputWidthLimit
from sparkenc._ml.column_params import COLUMN_GROUP, TableParams
from sparkenc._ml.estimator import Encoder, M
from sparkenc._ml.mapping import MAPPING, resolve_mapping
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.shared_categories import resolve_shared_groups
from sparkenc._ml.updatable import UpdatableModel
from sparkenc._ml.validators import accept_list, accept_literal
from sparkenc.exceptions import InvalidParameterError

if TYPE_CHECKING:
    from typing_extensions import Self

CodeOrder = Literal["sorted", "frequency"]


class CodeParams(TableParams):
    order: ValidatedParam[CodeOrder] = ValidatedParam(
        "sorted",
        accept_literal(CodeOrder),
        "Codes follow the values, with null last, or start at the most frequent category.",
    )
    getOrder, setOrder = order.create_accessors()

    mapping: ValidatedParam[Any] = ValidatedParam(
        None,
        MAPPING,
        """Explicit codes: categories in order, or `{category: code}`. One mapping applies to all inputs; a
        dictionary by column or a list of lists gives each its own. It must cover the training data.""",
    )
    getMapping, setMapping = mapping.create_accessors()

    sharedCategories: ValidatedParam[list[list[str]] | None] = ValidatedParam(
        None,
        accept_list(COLUMN_GROUP, "lists of two or more inputs, such as [['origin', 'dest']]"),
        """Lists of inputs of one type that share a vocabulary, so that a category has the same code in each.
        `order`, `minCount` and `maxCategories` apply to their values together.""",
    )
    getSharedCategories, setSharedCategories = sharedCategories.create_accessors()

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.getMapping() and (self.getMinCount() != 1 or self.getMaxCategories()):
            raise InvalidParameterError(
                "mapping cannot go with minCount or maxCategories. Map infrequent categories to one code."
            )


class CodedModel(UpdatableModel, CodeParams):
    def _update_as_part(self, dataset: DataFrame, replace: bool) -> Self:
        """No output depends on a count, so rows that are replaced in the other models are simply added."""
        return self.update(dataset)


class CodedEncoder(CodeParams, Encoder[M]):
    def _get_width_limit(self) -> OutputWidthLimit | None:
        """Return the limit on the outputs, if their number grows with the cardinality."""
        return None

    def _check_width(self, statistics: FittedStatistics, feature_index: int) -> None:
        if limit := self._get_width_limit():
            name = statistics.spec.features[feature_index].name
            limit.check_cardinality(name, statistics.tables[feature_index].code_count)

    def _compute_statistics(self, df: DataFrame, spec: FitSpec) -> FittedStatistics:
        spark, indices = df.sparkSession, range(len(self._list_feature_columns()))
        mappings = resolve_mapping(self.getMapping(), self._list_input_names()) if self.getMapping() else {}
        groups = resolve_shared_groups(self.getSharedCategories() or [], self._list_input_names(), spec, mappings)
        # Where each category gets a code, the limit applies before the sort, which is slow for a huge table.
        statistics = self._aggregate_rows(
            df, spec, None if spec.groups_infrequent or mappings else self._get_width_limit()
        )
        separate_indices = sorted(set(indices).difference(mappings, *groups))
        statistics = finalize_statistics(spark, statistics, CodeAssignment(separate_indices, self.getOrder()))
        for group in groups:
            statistics = assign_shared_codes(spark, statistics, group, self.getOrder())
        for index, pairs in mappings.items():
            table_rows = create_table_frame(spark, [statistics.tables[index]])
            statistics = statistics.with_tables(apply_mapping(table_rows, statistics.spec, index, pairs), [index])
        for index in indices:
            self._check_width(statistics, index)
        return statistics
