/** Bundles the extension and its panel into dist/, with the licences of what the bundles contain. */

import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const common = { bundle: true, minify: true, metafile: true, outdir: "dist", logLevel: "warning" };

// The server's wheel is put there by `./dev vsix`; everything else is made here.
mkdirSync("dist", { recursive: true });
for (const name of readdirSync("dist")) {
  if (!name.endsWith(".whl")) rmSync(`dist/${name}`, { recursive: true });
}
const bundles = await Promise.all([
  build({
    ...common,
    entryPoints: ["src/extension.ts"],
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: [
      { in: "src/webview/main.tsx", out: "panel" },
      { in: "src/webview/styles/index.css", out: "panel" },
    ],
    target: "es2023",
    loader: { ".ttf": "file" },
  }),
]);

const inputs = bundles.flatMap((bundle) => Object.keys(bundle.metafile.inputs));
const packages = new Set(inputs.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...packages].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map(
      (name) => `== ${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`,
    ),
);
writeFileSync("dist/third-party-licences.txt", licences.join("\n\n"));

// VS Code reads one bundle for each language; translations/ has a file for each part, PART.LANGUAGE.json.
const languages = {};
for (const name of readdirSync("translations").sort()) {
  const [, language] = name.split(".");
  languages[language] = {
    ...languages[language],
    ...JSON.parse(readFileSync(`translations/${name}`, "utf8")),
  };
}
mkdirSync("dist/l10n");
for (const [language, strings] of Object.entries(languages)) {
  writeFileSync(`dist/l10n/bundle.l10n.${language}.json`, JSON.stringify(strings));
}

// vsce takes the licence only from the extension's own folder.
copyFileSync("../../LICENSE", "LICENSE");
