"""scikit-build-core, followed by auditwheel, so that every wheel carries the shared libraries it needs."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename
from scikit_build_core import build as scikit_build
from scikit_build_core.build import *  # noqa: F403 (the other hooks are taken as they are)


def bundle(wheel: Path, folder: Path) -> Path | None:
    """Returns None if the result would not install here, as when the compiler is newer than the system."""
    subprocess.run([sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", folder, wheel], check=True)
    (bundled,) = folder.iterdir()
    tags = parse_wheel_filename(bundled.name)[-1]
    return None if tags.isdisjoint(sys_tags()) else bundled


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, scikit_build.build_wheel(scratch, config_settings, metadata_directory))
        wheel = bundle(plain, Path(scratch, "bundled"))
        if wheel is None:
            print(
                "warning: this wheel needs the libraries where they were when it was built", file=sys.stderr
            )
        return Path(shutil.copy(wheel or plain, wheel_directory)).name
