#!/usr/bin/env python3
"""The batch script: `gittins tables build` under another name. Run it where the package is installed."""

import sys

from gittins.cli import main

if __name__ == "__main__":
    sys.exit(main(["tables", "build", *sys.argv[1:]]))
