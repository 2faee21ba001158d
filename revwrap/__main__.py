"""`python -m revwrap`."""

import sys

from revwrap.cli.app import program

if __name__ == "__main__":
    sys.exit(program())
