"""Tables in Spark's catalog."""

from __future__ import annotations

from itertools import dropwhile
from urllib.parse import unquote

from sparkenc._text import quote_identifier
from sparkenc.cli.io.file_systems import HadoopPath
from sparkenc.cli.spark.session import Session

TABLE_PREFIX = "table:"


class CatalogTable:
    """A table, with the operations that a `Transaction` also applies to paths."""

    def __init__(self, session: Session, name: str) -> None:
        self._session = session
        self._parts = name.removeprefix(TABLE_PREFIX).replace("`", "").split(".")
        self.name = self._parts[-1]
        self.identifier = ".".join(map(quote_identifier, self._parts))

    def __str__(self) -> str:
        return ".".join(self._parts)

    @property
    def canonical_name(self) -> str:
        """The name with its catalog and database, in lower case."""
        catalog = self._session.spark.catalog
        qualifiers = [catalog.currentCatalog(), catalog.currentDatabase()][: max(0, 3 - len(self._parts))]
        return ".".join([*qualifiers, *self._parts]).lower()

    def with_name(self, name: str) -> CatalogTable:
        return CatalogTable(self._session, ".".join([*self._parts[:-1], name]))

    def exists(self) -> bool:
        return self._session.spark.catalog.tableExists(self.identifier)

    def read_details(self) -> dict[str, str]:
        """Return properties such as Type, Provider and Location. A temporary view has none."""
        rows = self._session.spark.sql(f"DESCRIBE TABLE EXTENDED {self.identifier}").collect()
        return {row[0]: row[1] for row in dropwhile(lambda row: row[0] != "# Detailed Table Information", rows)}

    def is_delta(self) -> bool:
        return self.read_details().get("Provider", "").lower() == "delta"

    def find_directory(self) -> HadoopPath | None:
        """Return the directory of the table's files, if it has one that the session can access."""
        if not self._session.has_jvm or not self.exists() or self.is_delta():
            return None
        location = self.read_details().get("Location")
        return HadoopPath(self._session, location) if location else None

    def list_data_files(self) -> list[str]:
        """Return the names of the files that Spark reads, also in partitions outside the table's directory."""
        return [unquote(uri.rpartition("/")[2]) for uri in self._session.spark.table(self.identifier).inputFiles()]

    def rename(self, target: CatalogTable) -> None:
        # RENAME TO resolves the new name in the table's own catalog, and the session catalog rejects three parts.
        new_name = ".".join(map(quote_identifier, target._parts[-2:]))
        self._session.spark.sql(f"ALTER TABLE {self.identifier} RENAME TO {new_name}")

    def back_up(self, backup: CatalogTable) -> None:
        self.rename(backup)

    def delete(self) -> None:
        self._session.spark.sql(f"DROP TABLE IF EXISTS {self.identifier}")
