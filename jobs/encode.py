"""spark-submit jobs/encode.py --config conf/encode.yaml"""

from sparkenc.cli.main import run_job_script

if __name__ == "__main__":
    run_job_script("encode")
