"""`textNormalization` and `nullValues` in SQL. `sparkenc._category_text` has the same rules in Python."""

from dataclasses import dataclass

from pyspark.sql import SparkSession

from sparkenc._category_text import NO_BREAK_SPACES, WHITE_SPACE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.capabilities import ICU_NORMALIZER, supports_unicode_normalization
from sparkenc.exceptions import UnsupportedPlatformError


@dataclass(frozen=True)
class TextRules:
    """The `steps` of normalization, and the normalized texts that stand for null."""

    steps: tuple[str, ...] = ()
    null_values: tuple[str, ...] = ()

    @property
    def _composes(self) -> bool:
        return "nfc" in self.steps or "nfkc" in self.steps

    def require_support(self, spark: SparkSession) -> None:
        if self._composes and not supports_unicode_normalization(spark):
            raise UnsupportedPlatformError(
                f"textNormalization={list(self.steps)!r} requires the ICU library of Spark 4 and the SQL function "
                "reflect, which this session lacks. Use such a session, or fit without 'nfc' and 'nfkc'."
            )

    def format_normalized(self, text: str) -> str:
        converted = text
        if self._composes:
            converted = f"reflect('{ICU_NORMALIZER}', 'compose', {converted}, {'nfkc' in self.steps})"
        if "trim" in self.steps:
            converted = f"translate({converted}, {sql.format_string(NO_BREAK_SPACES)}, '   ')"
        if converted != text:  # Both conversions are slow, and neither changes ASCII text.
            text = f"IF(octet_length({text}) > length({text}), {converted}, {text})"
        if "lower" in self.steps:
            text = f"lower({text})"
        if "trim" in self.steps:
            text = f"btrim({text}, {sql.format_string(WHITE_SPACE)})"
        if self.null_values:
            is_null = f"{text} {sql.format_call('IN', map(sql.format_string, self.null_values))}"
            text = f"IF({is_null}, NULL, {text})"
        return text


NO_TEXT_RULES = TextRules()
