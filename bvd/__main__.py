import sys

from bvd._cli import main

if __name__ == "__main__":
    sys.exit(main())
