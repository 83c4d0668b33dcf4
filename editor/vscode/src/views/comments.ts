/** Shows comment threads in the files under review: the user's unsent comments, and the task's findings. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import { quotation } from "../model/escaping";
import { roleName, withoutColours } from "../model/format";
import { locate } from "../model/hunks";
import { findingBadge } from "../model/status";
import type { ShownTask } from "../shown-task";
import type { Changes, Reviewed } from "./changes";

/** The whole lines that a thread is on, as they were when its first comment was written. */
interface Place {
  path: string;
  isOldSide: boolean;
  language: string;
  line: number;
  code: string;
}

/** A thread of the user's, as it is stored until it is sent. */
interface Draft {
  uri: string;
  place: Place;
  texts: string[];
}

export interface Comment extends vscode.Comment {
  thread: vscode.CommentThread;
  text: string;
}

export class Comments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("flower", "Flower");
  private readonly drafts = new Map<vscode.CommentThread, Place>();
  private readonly findings = new Map<vscode.CommentThread, string>();
  private shownFindings: string | undefined;
  private reviewed: Reviewed | undefined;
  private isSending = false;
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly shownTask: ShownTask,
    private readonly changes: Changes,
    private readonly memory: vscode.Memento,
  ) {
    this.controller.options = { prompt: t("Add a comment"), placeHolder: t("What should be changed here?") };
    this.listeners = vscode.Disposable.from(
      this.controller,
      changes.onDidChangeTreeData(() => this.update()),
      shownTask.onUpdate(({ type }) => (type === "state" || type === "attached") && this.showFindings()),
      vscode.workspace.onDidOpenTextDocument((document) => this.follow(document)),
      vscode.workspace.onDidSaveTextDocument((document) => this.follow(document)),
    );
  }

  /** VS Code starts no thread on a line that has one, so a reply to a finding becomes a thread of its own. */
  async add({ thread: replied, text }: vscode.CommentReply): Promise<void> {
    const place = this.drafts.get(replied) ?? (await this.placeOf(replied));
    const finding = this.findings.has(replied) && String(replied.comments[0]?.body).replace(/^/gm, "> ");
    const thread = finding ? this.controller.createCommentThread(replied.uri, rangeOf(place), []) : replied;
    this.drafts.set(thread, place);
    this.fill(thread, [...textsOf(thread), finding ? `${finding}\n\n${text}` : text]);
  }

  edit(comment: Comment, mode: vscode.CommentMode): void {
    Object.assign(comment, { mode, body: comment.text });
    comment.thread.comments = [...comment.thread.comments];
  }

  /** VS Code has put the edited text in `body`. An empty text deletes the comment. */
  save(comment: Comment, text = String(comment.body)): void {
    comment.text = text;
    this.fill(comment.thread, textsOf(comment.thread));
  }

  /** Passes all comments as one message to `send`, and removes them if that succeeds. */
  async flush(send: (reviewed: Reviewed, message: string) => Promise<boolean>): Promise<void> {
    const threads = [...this.drafts.keys()];
    if (!this.reviewed || threads.length === 0)
      throw new Error(t("There are no comments to send. In Review Changes, click + beside a line."));
    if (this.isSending) return;
    this.isSending = true;
    try {
      const { reviewed } = this;
      for (const document of vscode.workspace.textDocuments) this.follow(document);
      const parts = [...this.drafts].map(([thread, place]) => [quote(place), ...textsOf(thread)].join("\n"));
      // The first line stands for this request in the commit message and the report.
      const paths = [...new Set([...this.drafts.values()].map(({ path }) => path))].sort();
      const subject = paths.length > 3 ? `${paths.length} files` : paths.join(", ");
      if (!(await send(reviewed, `Address the review comments on ${subject}:${parts.join("")}`))) return;
      // The user may have gone on to another task meanwhile.
      await this.memory.update(`comments:${reviewed.taskId}`, undefined);
      for (const thread of threads) this.fill(thread, []);
    } finally {
      this.isSending = false;
    }
  }

  /** Whether the task has comments that are not sent. */
  hasDrafts(taskId: string): boolean {
    return this.memory.get(`comments:${taskId}`) !== undefined;
  }

  findingAt(thread: vscode.CommentThread): (Reviewed & { findingId: string }) | undefined {
    const findingId = this.findings.get(thread);
    return findingId && this.reviewed ? { ...this.reviewed, findingId } : undefined;
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private update(): void {
    const { reviewed } = this.changes;
    if (reviewed?.taskId !== this.reviewed?.taskId) {
      this.store();
      for (const thread of this.drafts.keys()) thread.dispose();
      this.drafts.clear();
      this.reviewed = reviewed;
      for (const { uri, place, texts } of this.memory.get<Draft[]>(`comments:${reviewed?.taskId}`, [])) {
        const thread = this.controller.createCommentThread(vscode.Uri.parse(uri), rangeOf(place), []);
        this.drafts.set(thread, place);
        this.fill(thread, texts);
      }
      this.store();
    }
    // Setting the provider makes VS Code ask it again.
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        this.changes.pathOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
    this.showFindings();
  }

  private async placeOf({ uri, range = new vscode.Range(0, 0, 0, 0) }: vscode.CommentThread): Promise<Place> {
    const path = this.changes.pathOf(uri);
    if (!path) throw new Error(t("Open one of the task’s changes first."));
    const document = await vscode.workspace.openTextDocument(uri);
    // A finding may name a line past the end.
    const { start, end } = document.validateRange(range);
    return {
      path,
      isOldSide: uri.scheme !== "file",
      language: document.languageId,
      line: start.line,
      code: document.getText(document.lineAt(start).range.union(document.lineAt(end).range)),
    };
  }

  /** VS Code moves a thread with its lines on the screen, but does not tell the extension. */
  private follow(document: vscode.TextDocument): void {
    for (const [thread, place] of this.drafts) {
      if (thread.uri.toString() !== document.uri.toString()) continue;
      place.line = locate(document.getText(), place.code, place.line);
      thread.range = rangeOf(place);
      this.store();
    }
  }

  /** A comment's body is a string, so that it is not rendered as Markdown. */
  private fill(thread: vscode.CommentThread, texts: string[]): void {
    const shared = { mode: vscode.CommentMode.Preview, author: { name: t("You") }, label: t("Not sent") };
    thread.comments = texts
      .filter((text) => text.trim())
      .map((text): Comment => ({ ...shared, contextValue: "draft", body: text, text, thread }));
    Object.assign(thread, { contextValue: "draft", label: t("Your review"), collapsibleState: EXPANDED });
    if (thread.comments.length === 0) {
      this.drafts.delete(thread);
      thread.dispose();
    }
    this.store();
  }

  private store(): void {
    const drafts = [...this.drafts].map(
      ([thread, place]): Draft => ({ uri: thread.uri.toString(), place, texts: textsOf(thread) }),
    );
    if (this.reviewed) void this.memory.update(`comments:${this.reviewed.taskId}`, drafts[0] && drafts);
    void vscode.commands.executeCommand("setContext", "flower.hasComments", drafts.length > 0);
  }

  private showFindings(): void {
    const { task } = this.shownTask.view;
    const findings = task?.taskId === this.reviewed?.taskId ? task?.verdict?.findings : [];
    const placed = (findings ?? []).flatMap((finding) => {
      const uri = finding.path && this.changes.uriOf(finding.path);
      return uri ? [{ finding, uri }] : [];
    });
    if (this.shownFindings === JSON.stringify(placed)) return;
    this.shownFindings = JSON.stringify(placed);
    for (const thread of this.findings.keys()) thread.dispose();
    this.findings.clear();
    for (const { finding, uri } of placed) {
      const { id, by, text, line = 1, excused } = finding;
      const comment = {
        mode: vscode.CommentMode.Preview,
        author: { name: by === "judge" ? roleName(by) : "Flower" },
        body: withoutColours(excused ? `${text}\n${t("Excused by the judge: {0}", excused)}` : text),
      };
      const row = Math.max(line - 1, 0);
      const thread = this.controller.createCommentThread(uri, new vscode.Range(row, 0, row, 0), [comment]);
      const { label } = findingBadge(finding);
      Object.assign(thread, { contextValue: "finding", label, collapsibleState: EXPANDED });
      this.findings.set(thread, id);
    }
  }
}

const EXPANDED = vscode.CommentThreadCollapsibleState.Expanded;

function rangeOf({ line, code }: Place): vscode.Range {
  return new vscode.Range(line, 0, line + code.split("\n").length - 1, 0);
}

function quote(place: Place): string {
  const { start, end } = rangeOf(place);
  const path = place.isOldSide ? `Before your changes, ${place.path}` : place.path;
  return quotation({ ...place, path, text: place.code, start, end: { line: end.line + 1, character: 0 } });
}

function textsOf({ comments }: vscode.CommentThread): string[] {
  return comments.map((comment) => (comment as Comment).text);
}
