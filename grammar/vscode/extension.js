const fs = require("node:fs");
const path = require("node:path");
const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const IN_VENV = process.platform === "win32" ? ".venv/Scripts/fsmgen.exe" : ".venv/bin/fsmgen";

let client;

// The project's own fsmgen comes first, as only it sees the modules that specs import.
function program() {
  const folders = workspace.workspaceFolders ?? [];
  const own = folders.map((folder) => path.join(folder.uri.fsPath, IN_VENV)).find(fs.existsSync);
  return workspace.getConfiguration("fsmgen").get("path") || own || "fsmgen";
}

async function stop() {
  const previous = client;
  client = undefined;
  if (previous?.isRunning()) await previous.dispose();
}

async function start() {
  await stop();
  if (!workspace.isTrusted) return;
  const command = program();
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "fsm" }));
  client = new LanguageClient("fsmgen", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    window.showErrorMessage(`Could not run "${command} lsp". Install fsmgen, or set fsmgen.path.`);
  }
}

exports.activate = (context) => {
  context.subscriptions.push(
    workspace.onDidGrantWorkspaceTrust(start),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("fsmgen") && start()),
  );
  return start();
};

exports.deactivate = stop;
