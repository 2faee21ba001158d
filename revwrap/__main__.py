"""`python -m revwrap`."""

import sys

from revwrap.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
