"""spark-submit jobs/compare.py --config conf/compare.yaml"""

from sparkenc.cli.main import run_job_script

if __name__ == "__main__":
    run_job_script("compare")
