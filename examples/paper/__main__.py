"""python examples/paper --help"""

import sys

from rerun.command import main

if __name__ == "__main__":
    sys.exit(main())
