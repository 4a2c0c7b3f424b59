"""spark-submit jobs/apply.py --config conf/apply.yaml"""

from sparkenc.cli.main import run_job_script

if __name__ == "__main__":
    run_job_script("apply")
