#!/bin/sh
# Converts a folder of safetensors with llama.cpp's own tools, and compares the result with ours.
# It needs llama.cpp's source, llama-quantize on the PATH, a python with torch and transformers, and disk for the weights twice.
set -eu
if [ $# -ne 4 ]; then
  echo "usage: $0 OURS.gguf QUANTISATION SAFETENSORS_FOLDER LLAMA_CPP_SOURCE" >&2
  exit 2
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# BF16, since F16 would round the smallest weights before they are quantised.
python "$4/convert_hf_to_gguf.py" "$3" --outtype bf16 --outfile "$work/whole.gguf" >&2
llama-quantize "$work/whole.gguf" "$work/theirs.gguf" "$2" >&2
PYTHONPATH="$4/gguf-py" python "$(dirname "$0")/compare.py" "$1" "$work/theirs.gguf"
