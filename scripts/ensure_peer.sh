#!/usr/bin/env bash
# Installs the benchmark's peer into the given folder: dlib in its fastest build, and our FAISS.
set -euo pipefail
if [ ! -e "$1/ready" ]; then
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge \
    python=3.11 'dlib=*=cpu*' 'libblas=*=*openblas' face_recognition_models numpy pillow packaging pip
  "$1/bin/python" -m pip install --quiet --no-deps --constraint constraints.txt faiss-cpu
  touch "$1/ready"
fi
