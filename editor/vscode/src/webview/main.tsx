/** The panel's entry point: draws the view each time it changes. */

import { render } from "preact";
import { App } from "./app";
import { watchView } from "./host";

const root = document.body.appendChild(document.createElement("main"));
watchView((view) => render(<App view={view} />, root));
