#!/bin/sh
# The S3 tests use the weed on PATH or, failing that, conda-forge's, kept in the virtual environment.
set -eu
if command -v weed >/dev/null || [ -x .venv/seaweedfs/bin/weed ]; then
  exit 0
elif installer=$(command -v micromamba || command -v mamba || command -v conda); then
  "$installer" create --yes --quiet --prefix "$PWD/.venv/seaweedfs" \
    --override-channels --channel conda-forge seaweedfs=4.18
else
  echo "The S3 tests will be skipped: they need weed, or micromamba to install it." >&2
fi
