/** The panel's entry point: draws the view each time it changes. */

import { config } from "@vscode/l10n";
import { render } from "preact";
import { App } from "./app";
import { watchView } from "./host";

config({ contents: document.getElementById("translations")?.textContent ?? "{}" });
const root = document.body.appendChild(document.createElement("main"));
watchView((view, present) => render(<App view={view} present={present} />, root));
