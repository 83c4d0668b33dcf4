/** The window's folders, and the demo's project while there is one. */

import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import { Folder, type News, type Services } from "./folder";

export class Folders {
  /** Those of the workspace. */
  own: Folder[] = [];
  private demo: { folder: Folder; scratch: string } | undefined;
  private readonly news = new vscode.EventEmitter<News & { folder: Folder }>();
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onNews = this.news.event;
  /** A folder has come or gone. */
  readonly onChange = this.changes.event;
  private readonly listeners: vscode.Disposable;

  constructor(private readonly services: Services) {
    this.adopt();
    this.listeners = vscode.Disposable.from(
      vscode.workspace.onDidChangeWorkspaceFolders(() => {
        this.adopt();
        this.open();
      }),
      services.installation.onChange(() => this.renew()),
      services.credentials.onChange(() => this.renew()),
    );
  }

  get all(): Folder[] {
    return this.demo ? [...this.own, this.demo.folder] : this.own;
  }

  find(key: string | undefined): Folder | undefined {
    return this.all.find((folder) => folder.key === key);
  }

  holding(uri: vscode.Uri): Folder | undefined {
    return this.find(vscode.workspace.getWorkspaceFolder(uri)?.uri.toString());
  }

  open(): void {
    for (const folder of this.own) folder.open();
  }

  async renew(): Promise<void> {
    await Promise.all(this.own.map((folder) => folder.renew()));
  }

  /** An empty folder in a scratch one. The demo's server fills the first, and keeps its state in the second. */
  async createDemo(): Promise<Folder> {
    await this.closeDemo();
    const scratch = await realpath(await mkdtemp(join(tmpdir(), "flower-demo-")));
    const project = join(scratch, "orders");
    await mkdir(project);
    const folder = this.create({ uri: vscode.Uri.file(project), name: "orders", index: -1 }, true);
    this.demo = { folder, scratch };
    this.changed();
    return folder;
  }

  async closeDemo(): Promise<void> {
    const demo = this.demo;
    if (!demo) return;
    this.demo = undefined;
    this.changed();
    await demo.folder.close();
    await rm(demo.scratch, { recursive: true, force: true, maxRetries: 3 });
  }

  async close(): Promise<void> {
    this.listeners.dispose();
    this.changes.dispose();
    this.news.dispose();
    await Promise.all([this.closeDemo(), ...this.own.map((folder) => folder.close())]);
  }

  private adopt(): void {
    const roots = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === "file");
    const before = this.own;
    this.own = roots.map((root) => this.find(root.uri.toString()) ?? this.create(root));
    for (const folder of before) if (!this.own.includes(folder)) void folder.close();
    this.changed();
  }

  private create(root: vscode.WorkspaceFolder, isDemo = false): Folder {
    const tell = (news: News) => this.all.includes(folder) && this.news.fire({ ...news, folder });
    const folder: Folder = new Folder(root, this.services, tell, isDemo);
    return folder;
  }

  private changed(): void {
    void vscode.commands.executeCommand("setContext", "flower.hasDemo", this.demo !== undefined);
    this.changes.fire();
  }
}
