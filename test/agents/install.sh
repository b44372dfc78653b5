# Installs what the rows for the Python package and the model server need. .ci/agents sources it.
# shellcheck shell=bash

AGENTS_PACKAGE=$(compactd_package)

chat_model() {
  local converter
  converter=$(python_packages gguf==0.19.0 huggingface-hub==2.4.0 numpy==2.5.5 safetensors==0.8.0) || return
  install_once model "$1 $converter $(<test/agents/convert_model.py)" convert_model "$converter" "$1"
}
# The download goes into the same folder and is removed, so that only the converted model takes room.
convert_model() {
  mkdir -p "$folder" &&
    HF_HUB_CACHE=$folder/download HF_HUB_DISABLE_TELEMETRY=1 \
      "$1/bin/python" test/agents/convert_model.py "$2" "$folder/model.gguf" &&
    rm -rf "$folder/download"
}

# If either cannot be had, its variable is empty. The model server's row then says so, and the other rows still run.
AGENTS_LLAMA=$(conda_packages 'llama.cpp=9222=cpu*') || true
AGENTS_MODEL=$(chat_model HuggingFaceTB/SmolLM2-135M-Instruct) || true
export AGENTS_PACKAGE AGENTS_LLAMA AGENTS_MODEL
