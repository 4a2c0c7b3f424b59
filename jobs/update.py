"""spark-submit jobs/update.py --config conf/update.yaml"""

from sparkenc.cli.main import run_job_script

if __name__ == "__main__":
    run_job_script("update")
