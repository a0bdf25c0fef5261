"""`python -m fsmgen` is the `fsmgen` command."""

import sys

from fsmgen.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
