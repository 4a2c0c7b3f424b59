"""`python -m sparkenc` runs the `sparkenc` command."""

import sys

from sparkenc.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
