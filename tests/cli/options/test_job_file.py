from pathlib import Path

import pytest

from sparkenc.cli.encoders import build_encoders
from sparkenc.cli.main import main
from sparkenc.cli.options.arguments import parse_job

JOB = "input: in.csv\noutput: out.csv\n"


def test_flags_override_the_job_file():
    Path("job.yaml").write_text(JOB + "encoder: mean\ncolumns: [NO, 007]\nlabel: y\nset: {smoothing: 1e-3, seed: 1}")
    (encoder,) = build_encoders(parse_job(["encode", "--config", "job.yaml", "--label", "z", "--set", "seed=2"]))
    assert encoder.getInputCols() == ["NO", "007"]
    assert (encoder.getLabelCol(), encoder.getSmoothing(), encoder.getSeed()) == ("z", 0.001, 2)


def test_paths_may_follow_flags():
    job = parse_job(["apply", "model", "--output", "out", "in.csv"])
    assert (job.model, job.input) == ("model", "in.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JOB + "lable: y", "Unknown key 'lable' in job.yaml. Did you mean 'label'?"),
        (JOB + "overwrite: maybe", "'overwrite' in job.yaml must be true or false, not 'maybe'"),
        (JOB + "output: other.csv", "'output' is set twice"),
        (JOB + "columns: [a", "job.yaml is not valid YAML"),
        (JOB + "encoders: [{encoder: one-hot}]", "Did you mean 'onehot'?"),
        (JOB + "encoders: [{encoder: mean, inputCol: a, smothing: 1}]", "Did you mean 'smoothing'?"),
        (JOB + "encoders: [{encoder: mean, inputCol: a, numFolds: 1}]", "Entry 1 of 'encoders': numFolds=1"),
        (JOB + "encoder: label", "requires the columns to encode"),
        (JOB + "encoder: label\ncolumns: a\norderCol: t", "--order-col does not apply to LabelEncoder"),
        (JOB + "apply: [{input: new.csv}]", "both 'input' and 'output'"),
        (JOB + "encoders: [{encoder: mean, 1: a}]", "must contain text, not 1"),
        (JOB + "skipRows: !!int x", "job.yaml is not valid YAML"),
        (JOB + "maxDrift: 0.1", "the entries of 'apply'"),
        ("input: in.csv", "encode requires --output"),
    ],
)
def test_an_invalid_job_file_is_rejected_before_its_input_is_opened(capsys, text, message):
    Path("job.yaml").write_text(text)
    assert main(["encode", "--config", "job.yaml"]) == 1
    assert message in capsys.readouterr().err
