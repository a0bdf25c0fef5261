// Usage: node draw_mermaid.cjs CHROMIUM MERMAID_SCRIPT FILE.mmd...
// Draws each file with Mermaid on a blank page, and writes FILE.json beside it with
// what the picture shows. With PICTURES=1 it writes FILE.png too.
const fs = require("node:fs");
const puppeteer = require("puppeteer-core");

async function draw(source) {
  document.body.innerHTML = "";
  try {
    document.body.innerHTML = (await mermaid.render("chart", source)).svg;
  } catch (error) {
    return { error: String(error) };
  }
  const svg = document.querySelector("svg");
  svg.style.maxWidth = "none";
  svg.style.width = `${svg.viewBox.baseVal.width}px`;
  const all = (selector) => [...svg.querySelectorAll(selector)];
  return {
    text: all("foreignObject, text").map((label) => label.textContent).join("\n"),
    tags: [...new Set(all("*").map((element) => element.localName))],
    boxes: Object.fromEntries(
      all(".node, .statediagram-cluster").map((box) => [
        box.dataset.id ?? box.id.replace(/^chart-state-|-\d+$/g, ""),
        box.getBoundingClientRect().toJSON(),
      ]),
    ),
    arrows: all(".transition").length,
  };
}

async function main(chromium, mermaidScript, ...files) {
  const browser = await puppeteer.launch({
    executablePath: chromium,
    pipe: true,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  });
  try {
    const page = await browser.newPage();
    await page.setOfflineMode(true);
    await page.addScriptTag({ path: mermaidScript });
    for (const file of files) {
      const shown = await page.evaluate(draw, fs.readFileSync(file, "utf8"));
      fs.writeFileSync(file.replace(/mmd$/, "json"), JSON.stringify(shown));
      if (process.env.PICTURES && !shown.error) {
        await (await page.$("svg")).screenshot({ path: file.replace(/mmd$/, "png") });
      }
    }
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2));
