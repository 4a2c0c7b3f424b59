"""`sparkenc.mlflow.log_model`, with real MLflow."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparkenc.local
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from sparkenc.mlflow import log_model

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
mlflow = pytest.importorskip("mlflow")

FIXTURES = Path(__file__).parent / "persistence" / "fixtures" / "format1"
UV = Path(sys.executable).with_name("uv")
STARTUP_TIMEOUT_SECONDS = 240
RECORDS = [
    {"city": "city1", "shop": 1, "fold": 0, "price": 1.5, "tags": ["a", "t1"], "moment": "2023-11-14T23:13:20+01:00"},
    {"city": None, "shop": None, "fold": 1, "price": None, "tags": [], "moment": None},
    {"city": "unseen", "shop": 99, "fold": 2, "price": 2.0, "tags": None, "moment": "2023-11-14 23:13:20"},
]
ROWS = pd.DataFrame(RECORDS)
TYPED_ROWS = ROWS.assign(moment=pd.to_datetime(ROWS["moment"], format="mixed", utc=True))


@pytest.fixture(scope="module", autouse=True)
def experiment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mlflow")
    mlflow.set_tracking_uri(f"sqlite:///{directory}/mlflow.db")
    mlflow.set_experiment(experiment_id=mlflow.create_experiment("test", (directory / "artifacts").as_uri()))
    search_path = list(sys.path)
    yield
    # Loading a model puts its copy of the package first on the path.
    sys.path[:] = search_path
    mlflow.set_experiment(experiment_id="0")
    mlflow.set_tracking_uri(None)


def send_request(port, method, path, body=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, json.dumps(body), {"Content-Type": "application/json"})
        return connection.getresponse().read()


@contextlib.contextmanager
def serve_model(model_directory, venv):
    """Run `mlflow models serve` from `venv`, without Java or this checkout on any path, and yield its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    (venv / "bin" / "bash").symlink_to("/bin/bash")
    command = [venv / "bin" / "mlflow", "models", "serve", "-m", model_directory, "--env-manager=local"]
    environment = {"PATH": str(venv / "bin"), "MLFLOW_DISABLE_TELEMETRY": "true"}
    server = subprocess.Popen(
        [*command, "--host=127.0.0.1", f"--port={port}"], cwd=venv, env=environment, start_new_session=True
    )
    try:
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionError):
                send_request(port, "GET", "/ping")
                break
            time.sleep(0.2)
        yield port
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_a_logged_model_is_served_from_its_own_requirements_without_pyspark(tmp_path):
    from sklearn.linear_model import Ridge

    encoder = sparkenc.local.load(FIXTURES / "given_folds")
    features = encoder.transform(TYPED_ROWS)[["moment_mean_grade_g0", "fold"]]
    predictor = Ridge(alpha=1e-9).fit(features, [1, 5, 2])
    info = log_model(encoder, predictor=predictor, input_example=ROWS[["moment", "fold"]])
    assert info.signature.inputs.input_names() == ["moment", "fold"] and info.signature.outputs is not None
    model_directory = mlflow.artifacts.download_artifacts(info.model_uri, dst_path=tmp_path / "model")
    venv = tmp_path / "venv"
    subprocess.run([UV, "venv", "--python", sys.executable, venv], check=True)
    requirements = Path(model_directory) / "requirements.txt"
    subprocess.run([UV, "pip", "install", "--python", venv / "bin" / "python", "-r", requirements], check=True)
    assert not [*venv.glob("lib/*/site-packages/*pyspark*"), *venv.glob("lib/*/site-packages/*sparkenc*")]
    with serve_model(model_directory, venv) as port:
        response = json.loads(send_request(port, "POST", "/invocations", {"dataframe_records": RECORDS}))
    assert response == {"predictions": pytest.approx(predictor.predict(features).tolist())}


@pytest.mark.parametrize("name", ["assembled", "vectors", "onehot"])
def test_without_a_predictor_the_pyfunc_returns_the_outputs_of_its_signature(name):
    from mlflow.pyfunc.scoring_server import invocations

    encoder, pyfunc = (
        sparkenc.local.load(FIXTURES / name),
        mlflow.pyfunc.load_model(log_model(FIXTURES / name).model_uri),
    )
    request = json.dumps({"dataframe_records": RECORDS})
    response = invocations(request, "application/json", pyfunc, pyfunc.metadata.get_input_schema())
    actual, names = json.loads(response.response)["predictions"], pyfunc.metadata.get_output_schema().input_names()
    assert list(actual[0]) == names == list(pyfunc.predict(ROWS))
    np.testing.assert_array_equal(
        [np.hstack(list(row.values())) for row in actual], encoder.transform_to_numpy(ROWS, names)
    )


def test_bins_and_date_parts_are_derived_from_the_columns_of_a_request(spark):
    df = spark.sql("VALUES (1D, TIMESTAMP '2024-01-01 17:00:00Z'), (2D, TIMESTAMP '2024-01-01 22:00:00Z')")
    encoder = sparkenc.LabelEncoder(inputCols=["price", "moment"], numBins=2, dateParts=["hour"])
    pyfunc = mlflow.pyfunc.load_model(log_model(encoder.fit(df.toDF("price", "moment"))).model_uri)
    actual = pyfunc.predict(ROWS[["price", "moment"]]).to_dict("list")
    assert actual == {"price_label": [0, 2, 1], "moment_hour_label": [1, 2, 2]}


def test_a_callable_predictor_gets_the_feature_columns_and_bad_text_raises():
    info = log_model(FIXTURES / "given_folds", predictor=lambda matrix: 2 * matrix[:, 0], feature_columns=["fold"])
    pyfunc = mlflow.pyfunc.load_model(info.model_uri)
    assert pyfunc.predict(TYPED_ROWS).tolist() == [0, 2, 4]
    with pytest.raises(InvalidDataError, match="Cannot parse 'soon' in 'moment'"):
        pyfunc.predict(ROWS.assign(moment="soon"))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"predictor": 3}, InvalidTypeError, "predictor must be callable"),
        ({"feature_columns": ["x"]}, InvalidParameterError, "Give both or neither"),
    ],
)
def test_invalid_options_raise(options, error, message):
    with pytest.raises(error, match=message):
        log_model(FIXTURES / "label", **options)
