/** Bundles the extension and its panel into dist/, with the licences of what the bundles contain. */

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const common = { bundle: true, minify: true, metafile: true, outdir: "dist", logLevel: "warning" };

rmSync("dist", { recursive: true, force: true });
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
