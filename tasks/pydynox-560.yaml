# yaml-language-server: $schema=../schemas/arena-task.json
# Issue 560 of pydynox, a DynamoDB library: as a decorator, its in-memory test backend is gone
# before an async function starts. Needs Python 3.11 or later.

fetch: |
  set -e
  python3 -m venv tools
  # Even to download an archive, pip asks its build backend for metadata, and maturin needs Rust
  # for that. This stand-in hands over the metadata that the archive already holds.
  cat > tools/maturin.py <<'EOF'
  import os, shutil
  def prepare_metadata_for_build_wheel(folder, config_settings=None):
      os.mkdir(f"{folder}/pydynox.dist-info")
      shutil.copy("PKG-INFO", f"{folder}/pydynox.dist-info/METADATA")
      return "pydynox.dist-info"
  EOF
  PYTHONPATH="$PWD/tools" tools/bin/python -m pip download --quiet --no-deps \
    --no-build-isolation --no-binary pydynox pydynox==1.8.0
  rm -r tools
sha256: a903c54da81529657883d699f1f9c1b8e1a232142495da0a0e21ff6939f682fb
reference: pydynox-560/fix.patch

setup: |
  set -e
  python3 -m venv .venv
  .venv/bin/pip install --quiet --only-binary :all: \
    pydynox==1.8.0 pytest==9.2.0 pytest-asyncio==1.5.0 hypothesis==6.177.3 \
    pydantic==2.14.4 email-validator==2.4.0 opentelemetry-api==1.46.2 opentelemetry-sdk==1.46.2
  site=$(echo .venv/lib/python*/site-packages)
  # The wheel's compiled core saves a Rust build.
  mv "$site"/pydynox/pydynox_core*.so python/pydynox/
  # The wheel's Python code must go, or tests would run it instead of the tree's. Its metadata
  # stays: that gives pydynox its version and registers its pytest plugin.
  rm -r "$site/pydynox"
  # Relative, so that a copy of the tree never imports the original.
  echo ../../../../python > "$site/pydynox.pth"

test: .venv/bin/pytest tests/unit
