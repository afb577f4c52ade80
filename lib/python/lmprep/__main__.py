"""The `lmprep` command of a pip installation: the process becomes the tool that the package carries."""

import os
import signal
import sys

from . import _native


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the tool would inherit that
    tool = os.path.join(os.path.dirname(_native.__file__), "bin", "lmprep")
    os.execv(tool, sys.argv)


if __name__ == "__main__":
    main()
