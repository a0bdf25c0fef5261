// Usage: node tokenize.cjs GRAMMAR
// Reads a JSON list of texts, and prints for each text, line and UTF-16 unit the
// outermost scope that VS Code's tokenizer gives it.
const fs = require("node:fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

function scopes(grammar, text) {
  let stack = textmate.INITIAL;
  return text.split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, stack);
    stack = ruleStack;
    return tokens.flatMap((token) =>
      Array(token.endIndex - token.startIndex).fill(token.scopes[1] ?? ""),
    );
  });
}

async function main(file) {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(file, "utf8"), file),
  });
  const grammar = await registry.loadGrammar("source.fsm");
  const texts = JSON.parse(fs.readFileSync(0, "utf8"));
  console.log(JSON.stringify(texts.map((text) => scopes(grammar, text))));
}

main(process.argv[2]);
