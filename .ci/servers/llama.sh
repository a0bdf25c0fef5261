# Starts two llama.cpp servers on loopback: a small chat model and an embedding model.
# Sourced by .ci/run. The first run downloads about 1 GB.

llama_home="$TOOLS/llama"
llama_recipes="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"

llama_install() {
  [ -x "$llama_home/env/bin/llama-server" ] && return
  micromamba create --quiet --yes --prefix "$llama_home/env" \
    --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
}

# llama_convert REPOSITORY CONVERTER FILE
llama_convert() {
  local python="$SCRATCH/converter/bin/python" source="$SCRATCH/$3.source"
  HF_HUB_DISABLE_PROGRESS_BARS=1 "$python" - "$1" "$source" <<'PYTHON'
import sys
from huggingface_hub import snapshot_download

files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=files)
PYTHON
  "$python" "$2" "$source" "$llama_home/$3.part"
  mv "$llama_home/$3.part" "$llama_home/$3"
  rm -r "$source"
}

llama_fetch_models() {
  [ -f "$llama_home/chat.gguf" ] && [ -f "$llama_home/embedding.gguf" ] && return
  "$VENV/bin/python" -m venv --without-pip "$SCRATCH/converter"
  "$VENV/bin/pip" --python "$SCRATCH/converter/bin/python" install --quiet --no-compile \
    huggingface_hub gguf numpy safetensors
  llama_convert sentence-transformers/all-MiniLM-L6-v2 \
    "$llama_recipes/bert_to_gguf.py" embedding.gguf &
  llama_convert HuggingFaceTB/SmolLM2-360M-Instruct \
    "$FSMGEN_SHARED/servers/to_gguf.py" chat.gguf
  wait $!
}

# llama_serve VARIABLE FILE [OPTION...] exports the server's base URL as VARIABLE.
# One thread: two wait on each other whenever other tests have the second core.
llama_serve() {
  local variable="$1" file="$2" port pid
  shift 2
  port="$("$VENV/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')"
  "$llama_home/env/bin/llama-server" --model "$llama_home/$file" \
    --host 127.0.0.1 --port "$port" --parallel 1 --threads 1 \
    --offline --no-ui --api-key "$FSMGEN_TEST_LLAMA_KEY" "$@" \
    >"$SCRATCH/$file.log" 2>&1 &
  pid=$!
  stop_at_exit "$pid"
  for _ in $(seq 600); do
    if curl --silent --fail --noproxy '*' --output /dev/null "http://127.0.0.1:$port/health"; then
      export "$variable=http://127.0.0.1:$port/v1"
      return
    fi
    kill -0 "$pid" 2>/dev/null || break
    sleep 0.2
  done
  echo "llama.cpp did not start with $file:" >&2
  tail -n 30 "$SCRATCH/$file.log" >&2
  return 1
}

mkdir -p "$llama_home"
llama_install &
llama_installing=$!
llama_fetch_models
wait "$llama_installing"

export FSMGEN_TEST_LLAMA_KEY=loopback-test-key
llama_serve FSMGEN_TEST_LLAMA_URL chat.gguf \
  --ctx-size 4096 --chat-template-file "$FSMGEN_SHARED/servers/tools.jinja"
llama_serve FSMGEN_TEST_EMBEDDING_URL embedding.gguf --ctx-size 512 --embeddings
