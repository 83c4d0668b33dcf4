/** The panel's page, under a policy that admits only the extension's own script, styles and font. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

export function page(webview: vscode.Webview, dist: vscode.Uri): string {
  const nonce = randomUUID();
  const own = webview.cspSource;
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(dist, name));
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${own}; font-src ${own}; script-src 'nonce-${nonce}'">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Flower</title>
    <link rel="stylesheet" href="${asset("panel.css")}">
  </head>
  <body><script nonce="${nonce}" src="${asset("panel.js")}"></script></body>
</html>`;
}
