# Installs what draws diagrams, and the editors' tools. Sourced by .ci/run.

tools_jobs=()
if ! command -v dot >/dev/null || ! command -v chromium >/dev/null; then
  (
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -qq \
      --no-install-recommends chromium graphviz fonts-liberation >/dev/null
  ) &
  tools_jobs+=($!)
fi

# Debian's Neovim is older than `vim.lsp.config`.
if [ ! -x "$TOOLS/nvim/bin/nvim" ]; then
  micromamba create --quiet --yes --prefix "$TOOLS/nvim" \
    --override-channels --channel conda-forge 'nvim>=0.11' &
  tools_jobs+=($!)
fi

tools_npm=(npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error)
# Sites that show Mermaid lag behind its releases, so an older one draws too.
# puppeteer 24 is the last that runs on Node.js 20.
tools_packages=(
  mermaid@13 mermaid-11@npm:mermaid@11 puppeteer-core@24
  vscode-textmate@9 vscode-oniguruma@2
)
if [ "$(cat "$TOOLS/node/installed" 2>/dev/null)" != "${tools_packages[*]}" ]; then
  (
    "${tools_npm[@]}" --prefix "$TOOLS/node" "${tools_packages[@]}" >/dev/null
    echo "${tools_packages[*]}" >"$TOOLS/node/installed"
  ) &
  tools_jobs+=($!)
fi

if ! cmp -s grammar/vscode/package.json "$TOOLS/vscode/installed"; then
  (
    install -D grammar/vscode/package.json "$TOOLS/vscode/package.json"
    "${tools_npm[@]}" --prefix "$TOOLS/vscode" >/dev/null
    cp grammar/vscode/package.json "$TOOLS/vscode/installed"
  ) &
  tools_jobs+=($!)
fi

for tools_job in "${tools_jobs[@]}"; do
  wait "$tools_job"
done
export FSMGEN_TEST_NODE="$TOOLS/node/node_modules"
export FSMGEN_TEST_VSCODE="$TOOLS/vscode/node_modules"
export FSMGEN_TEST_NVIM="$TOOLS/nvim/bin/nvim"
