"""Record the models of a new saved format: python -m tests.persistence.record_fixtures"""

import json
import tempfile
from pathlib import Path

from sparkenc._persistence.manifest import FORMAT_VERSION
from tests import sessions
from tests.persistence import fixture_cases


def record_fixtures(spark, directory):
    directory.mkdir()  # Fails for a format that is already recorded.
    training, new = fixture_cases.create_training_rows(spark), fixture_cases.create_new_rows(spark)
    expected = {}
    for name, fit in fixture_cases.FIT_FUNCTIONS.items():
        model = fit(training)
        model.save(directory / name)
        columns, training_values = fixture_cases.compute_outputs(model, training)
        expected[name] = {
            "columns": columns,
            "training": training_values,
            "new": fixture_cases.compute_outputs(model, new)[1],
        }
    (directory / "expected.json").write_text(json.dumps(expected, sort_keys=True) + "\n")
    for path in [*directory.rglob(".*.crc"), *directory.rglob("_SUCCESS")]:
        path.unlink()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as session_directory,
        sessions.start_session("classic", Path(session_directory), sessions.PYSPARK_HOME) as session,
    ):
        record_fixtures(session, Path(__file__).parent / "fixtures" / f"format{FORMAT_VERSION}")
