/** The one search order for the server: the setting, the extension's own environment, the PATH. */

import { t } from "@vscode/l10n";
import { environments } from "./environments";
import { isProgram, type Log, namedBy, placesOn } from "./programs";

export class BadServerPath extends Error {}

export interface Search {
  setting: string;
  /** The folder of the extension's own environments. */
  home: string;
  /** Of the wheel that the extension carries. */
  digest: string | undefined;
  path: string;
}

export interface Found {
  program?: string;
  /** The extension's own environment is another release's, or broken. */
  outdated?: boolean;
}

export async function locateServer({ setting, home, digest, path }: Search, log: Log): Promise<Found> {
  log(`Looking for the server at flower.serverPath: ${setting || "not set"}`);
  if (setting) {
    const program = await namedBy(setting);
    if (program) return { program };
    throw new BadServerPath(
      t(
        "The setting {0} is “{1}”, which is not the absolute path of a program. Correct it, or clear it.",
        "flower.serverPath",
        setting,
      ),
    );
  }

  log(`Looking for the server in the extension's own environment: ${home}`);
  const own = (await environments(home)).filter((environment) => environment.digest);
  const usable = own.filter(({ runs }) => runs);
  const current = usable.find((environment) => environment.digest === digest);
  if (current) return { program: current.program };
  if (own.length > 0 && digest) return { program: usable[0]?.program, outdated: true };

  for (const program of placesOn(path, "flower-ls")) {
    log(`Looking for the server on the PATH: ${program}`);
    if (await isProgram(program)) return { program };
  }
  return {};
}
