"""The `cntk` command, which is a program inside the package."""

import os
import pathlib
import sys

from cntk import _core


def main() -> None:
    """Becomes that program."""
    os.execv(pathlib.Path(_core.__file__).with_name("bin") / "cntk", ["cntk", *sys.argv[1:]])


if __name__ == "__main__":
    main()
