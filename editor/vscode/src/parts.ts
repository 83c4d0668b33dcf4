/** What the commands have to work with. */

import type { Services } from "./folder";
import type { Folders } from "./folders";
import type { Stage } from "./stage";
import type { Changes } from "./views/changes";
import type { Checks } from "./views/checks";

export interface Parts extends Services {
  folders: Folders;
  stage: Stage;
  changes: Changes;
  checks: Checks;
}
