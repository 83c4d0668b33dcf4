/** A server for a moment, in no project, so that no workspace has a say in what is examined. */

import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import type { Services } from "../folder";
import { Connection, type Server } from "../server/connection";
import type { Settings } from "./credentials";

export async function withExaminer<T>(
  { installation, log }: Services,
  settings: Settings,
  use: (server: Server) => Promise<T>,
): Promise<T> {
  const program = await installation.ensure();
  const place = join(installation.home, "no-project");
  await mkdir(place, { recursive: true });
  const root = { uri: vscode.Uri.file(place), name: "Flower", index: -1 };
  const opening = Connection.open(root, { program, args: ["serve", "--no-daemon"], settings }, log);
  // It starts while the user reads the first question, and a failure shows at the first request.
  opening.catch(() => undefined);
  try {
    return await use({
      request: async (method, params, cancel) => (await opening).request(method, params, cancel),
    });
  } finally {
    void opening.then((connection) => connection.close()).catch(() => undefined);
  }
}
