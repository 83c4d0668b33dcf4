/** Follows the user's messages from the queue to the roles that hear them. */

import type { EventNotice } from "../protocol";
import type { Item, Message } from "./items";

export function withMessage(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { seq: key, messageId = "", text = "", role = "" } = event;
  if (event.state === "delivered") return heard(items, role, (message) => message.messageId === messageId);
  // The text of an answer is stored as a message too, under its question's id.
  const shown = items.some((item) => item.type === "answered" && item.question.questionId === messageId);
  return shown ? items : [...items, { type: "message", key, messageId, text, heardBy: [] }];
}

/** No entry says so, but a new session reads what is queued in the brief. */
export function withSession(items: readonly Item[], { role = "" }: EventNotice): readonly Item[] {
  return heard(items, role, (message) => message.heardBy.length === 0);
}

function heard(items: readonly Item[], role: string, which: (message: Message) => boolean): readonly Item[] {
  const isNews = (item: Item): item is Message =>
    item.type === "message" && which(item) && !item.heardBy.includes(role);
  if (!items.some(isNews)) return items;
  return items.map((item) => (isNews(item) ? { ...item, heardBy: [...item.heardBy, role] } : item));
}
