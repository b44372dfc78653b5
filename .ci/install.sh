# Installs pinned tools into the user's cache folder, for .ci/run and .ci/agents.
# Each function prints a folder that is named for what it holds, so a changed pin installs anew.
# shellcheck shell=bash

tools=${XDG_CACHE_HOME:-$HOME/.cache}/compactd-ci

# install_once NAME PINS COMMAND... runs the command with the folder in $folder, unless it has succeeded before.
install_once() {
  local folder
  folder=$tools/$1-$(cksum <<<"$2" | cut -d' ' -f1)
  shift 2
  if [ ! -e "$folder/.installed" ]; then
    rm -rf "$folder"
    "$@" >&2 || return
    touch "$folder/.installed"
  fi
  echo "$folder"
}

# conda_packages PIN...
conda_packages() { install_once conda "$*" create_conda "$@"; }
create_conda() { micromamba create -q -y -p "$folder" -c conda-forge "$@"; }

# python_packages PIN... needs $base.
python_packages() { install_once python "$base $*" create_venv "$@"; }
create_venv() {
  "$base/bin/uv" venv -q -p "$base/bin/python" "$folder" && "$base/bin/uv" pip install -q -p "$folder" "$@"
}

# node_packages PIN... needs npm.
node_packages() { install_once node "$*" create_node_modules "$@"; }
create_node_modules() { mkdir -p "$folder" && npm install --prefix "$folder" --no-audit --no-fund "$@"; }

base_packages() { conda_packages python=3.12 uv ruff=0.16.9 mypy=1.20.0; }
hermes_packages() { python_packages hermes-agent==0.19.0; }

# compactd_package installs integrations/python with its extras, as a user would. It needs $base.
compactd_package() {
  local pins=(nats-py==2.17.0 zstandard==0.26.0 opentelemetry-api==1.46.2 langchain==1.7.1 langchain-openai==1.8.11
    langgraph==1.3.6 langgraph-checkpoint-sqlite==3.1.2 openai-agents==0.28.0 openai==3.76.1)
  local source=integrations/python
  install_once package "$base ${pins[*]} $(cat $source/pyproject.toml $source/src/compactd/*.py)" \
    create_venv --refresh-package compactd "./${source}[langchain,openai-agents]" "${pins[@]}"
}
