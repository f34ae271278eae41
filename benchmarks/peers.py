"""Each peer in an environment of its own, with its telemetry off."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
CACHE = ROOT / ".cache" / "bench"

REQUIREMENTS = {
    "miners": ["rusket==0.1.101", "pyfim==6.28", "numpy", "scipy", "pandas", "polars", "pyarrow"],
    "sequence-miners": ["rusket==0.1.101", "prefixspan==0.5.2", "seq2pat==2.0.0", "pandas", "pyarrow"],
    "mlxtend": ["mlxtend==0.25.0", "pandas", "pyarrow"],
    "bytewax": ["bytewax[kafka]==0.21.1", "confluent-kafka[avro,protobuf]", "msgspec"],
    "quixstreams": ["quixstreams[avro,protobuf]==3.28.2"],
}
# Bytewax has no build for a newer Python. Every other peer runs on ours.
_PYTHONS = {"bytewax": "python3.12"}
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "DO_NOT_TRACK": "1"}


def python_of(peer: str | None) -> str:
    """The interpreter that has this peer, or this one for None."""
    if peer is None:
        return sys.executable
    folder = CACHE / "peers" / peer
    python, stamp, wanted = folder / "bin" / "python", folder / "installed", " ".join(REQUIREMENTS[peer])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {peer}", file=sys.stderr)
        subprocess.run([_PYTHONS.get(peer, sys.executable), "-m", "venv", "--clear", folder], check=True)
        install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*install, *REQUIREMENTS[peer]], check=True)
        stamp.write_text(wanted)
    return str(python)
