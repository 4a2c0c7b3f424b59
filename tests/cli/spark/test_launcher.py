import ipaddress
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil

from sparkenc.cli.spark.launcher import build_local_settings

# The job reports that it is about to write, and then writes slowly enough for the signal to arrive.
SCRIPT = """
import sys
sys.modules.update(yaml=None, clevercsv=None, narwhals=None)
from pyspark.sql import DataFrameWriter
from sparkenc.cli.main import run_job_script

save = DataFrameWriter.save
def save_slowly(writer, *arguments):
    slow_writer = writer._df.selectExpr("*", "reflect('java.lang.Thread', 'sleep', 60000L) AS delay").write
    print("writing", flush=True)
    save(slow_writer, *arguments)
DataFrameWriter.save = save_slowly
run_job_script("encode")
"""


def test_the_partition_count_grows_with_the_input():
    small, large = (int(build_local_settings(size)["spark.sql.shuffle.partitions"]) for size in (10**4, 10**12))
    assert small <= 4 < large


def test_a_launched_spark_listens_on_loopback_and_sigterm_leaves_no_staging_directory():
    pd.DataFrame({"city": ["Oslo", "Lima"]}).to_parquet("in.parquet")
    environment = {name: value for name, value in os.environ.items() if name != "SPARK_LOCAL_IP"}
    command = [
        sys.executable,
        "-c",
        SCRIPT,
        "in.parquet",
        "--encoder",
        "hashing",
        "--columns",
        "city",
        "--output",
        "out",
    ]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True) as job:
        try:
            assert job.stdout.readline() == "writing\n"
            processes = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
            sockets = [connection for process in processes for connection in process.net_connections()]
        finally:
            os.killpg(job.pid, signal.SIGTERM)
        assert job.wait(timeout=50) == 130
    psutil.wait_procs(processes[1:], timeout=5)
    assert [path.name for path in Path().iterdir()] == ["in.parquet"]
    addresses = [socket.laddr.ip.removeprefix("::ffff:") for socket in sockets if socket.status == psutil.CONN_LISTEN]
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses)
