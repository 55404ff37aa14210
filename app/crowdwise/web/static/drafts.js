// The values that someone has given for an item and not yet saved. They last through a reload of the tab.

import { recall, remember } from "./tab_memory.js";

let key;

const digest = (text) => [...text].reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) | 0, 0);

/** `earlier` tells a correction from a first answer. An item is known by its content, since a task may end and come back. */
export function openDraft(item, earlier) {
  const id = /^task-\d+$/.test(item.id) ? null : item.id;
  key = `draft-${digest(JSON.stringify([location.pathname, recall("token"), { ...item, id }, earlier]))}`;
  return recall(key);
}

export const keepDraft = (values) => remember(key, values);
export const dropDraft = () => key && remember(key, null);
