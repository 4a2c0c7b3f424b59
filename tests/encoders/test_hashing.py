import zlib

import numpy as np

from sparkenc import HashingEncoder
from tests.frames import collect_in_order, count_jobs, create_frame


def test_bucket_is_crc32_and_fit_runs_no_job(spark):
    names = ["Paris", "서울", ""]
    df = create_frame(spark, c=names)
    with count_jobs(spark) as get_job_count:
        model = HashingEncoder(inputCol="c", numBuckets=8).fit(df)
        assert get_job_count() == 0
    actual = collect_in_order(model.transform(df))[model.getOutputCols()].to_numpy()
    assert actual.tolist() == np.eye(8)[[zlib.crc32(name.encode()) % 8 for name in names]].tolist()
