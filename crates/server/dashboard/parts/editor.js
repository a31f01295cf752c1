// The forms that add, edit and correct memories.

/** @import { Memory, Updated, Written } from "../lib/types.js" */
import { announce, client, memoryPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { memories } from "../lib/format.js";
import { KINDS, ZONES, choices } from "../lib/labels.js";
import { t } from "../lib/language.js";
import { runOnEach } from "./actions.js";
import { dialog, toast } from "./notices.js";
import { openMemory } from "./panel.js";
import { field, select } from "./widgets.js";

/** @typedef {"text" | "kind" | "zone" | "scope" | "key" | "tags" | "importance" | "why"} Name */

/** @param {Partial<Memory>} start @param {string} blank What an empty field means. */
function form(start, blank) {
  const controls = {
    text: h("textarea", { rows: 4, required: true }),
    kind: select([["", blank], ...choices(KINDS)], start.kind ?? "", {}),
    zone: select([["", blank], ...choices(ZONES)], start.zone ?? "", {}),
    importance: h("input", {
      type: "number",
      min: 0,
      max: 1,
      step: "any",
      placeholder: blank,
      value: start.importance,
    }),
    scope: h("input", { value: start.scope, placeholder: t("Global", "全局") }),
    key: h("input", { value: start.key, placeholder: t("such as home.city", "如 home.city") }),
    tags: h("input", { value: start.tags?.join(", "), placeholder: t("Separated by commas", "用逗号分隔") }),
    why: h("input", { value: start.why }),
  };
  controls.text.value = start.text ?? "";
  const titles = {
    text: t("Text", "内容"),
    kind: t("Kind", "类型"),
    zone: t("Zone", "分区"),
    importance: t("Importance, 0 to 1", "重要度（0 到 1）"),
    scope: t("Project", "项目"),
    key: t("Key", "事实键"),
    tags: t("Tags", "标签"),
    why: t("Why keep it", "记住的理由"),
  };
  const names = /** @type {Name[]} */ (Object.keys(controls));
  /** @param {Name} name */
  function read(name) {
    const value = controls[name].value.trim();
    if (name === "tags")
      return value
        .split(/[,，、]/)
        .map((tag) => tag.trim())
        .filter(Boolean);
    if (name === "text") return value;
    return value === "" ? null : name === "importance" ? Number(value) : value;
  }
  const before = names.map((name) => JSON.stringify(read(name)));
  /** @param {Name[]} some @returns {Partial<Memory>} */
  const values = (some) => Object.fromEntries(some.map((name) => [name, read(name)]));
  /** @param {Name[]} some */
  const fields = (...some) =>
    h(
      "div",
      "fields",
      some.map((name) => field(titles[name], controls[name])),
    );
  return {
    controls,
    fields,
    body: [fields("text"), fields("kind", "zone", "importance"), fields("scope", "key", "tags"), fields("why")],
    filled: () => values(names.filter((name) => controls[name].value.trim())),
    // Sending only these leaves what was inferred free to be inferred again.
    changed: () => values(names.filter((name, index) => JSON.stringify(read(name)) !== before[index])),
  };
}

/** What the service noticed, for the end of a toast. @param {(Memory & Partial<Written>)[]} written */
const remarks = (written) =>
  [
    written.some(({ masked }) => masked) && t("A secret in it was masked", "其中的敏感信息已遮盖"),
    written.some(({ tainted }) => tainted) &&
      t("It reads like a planted instruction: see Review", "疑似被植入的指令，见“待确认”"),
    written.some(({ conflicts }) => conflicts?.length) &&
      t("It may conflict with another: see Review", "可能与已有记忆冲突，见“待确认”"),
  ]
    .filter(Boolean)
    .map((remark) => t(". ", "。") + remark)
    .join("");

/**
 * The ids of the memories that a write superseded, which may include the written one.
 * @param {Updated} reply @param {Memory} [before]
 */
const getSupersededIds = ({ id, state, supersedes = [] }, before) =>
  state === "superseded" && before?.state !== "superseded" ? [id, ...supersedes] : supersedes;

/** For the end of a toast. @param {number} count */
const describeSuperseded = (count) =>
  count
    ? t(`. ${memories(count)} ${count === 1 ? "was" : "were"} superseded`, `。${memories(count)}被较新的版本取代`)
    : "";

/**
 * A move cannot be undone once it has joined two histories, because the move back would take both along.
 * @param {Partial<Memory>} changes @param {Memory} before @param {Updated} reply
 */
const canUndo = (changes, before, reply) =>
  !getSupersededIds(reply, before).length || !("scope" in changes || "zone" in changes);

/** @param {object[]} drafts */
async function write(drafts) {
  const api = client();
  /** @type {Written[]} */
  const written = (await api.post("/memories/batch", { memories: drafts })).memories;
  const created = written.filter(({ outcome }) => outcome === "created");
  const undo = async () => {
    for (const { id, supersedes } of created.toReversed()) {
      // A delete alone would leave the earlier version superseded.
      if (supersedes.length) await api.post(`${memoryPath(id)}/undo`);
      else await api.delete(memoryPath(id));
    }
  };
  const supersededIds = new Set(created.flatMap((reply) => getSupersededIds(reply)));
  const count = memories(created.filter(({ id }) => !supersededIds.has(id)).length);
  const notes = describeSuperseded(supersededIds.size) + remarks(created);
  announce("change");
  if (created.length) toast(t(`Added ${count}`, `已添加 ${count}`) + notes, undo);
  else toast(t("That was remembered already", "这条已经记过了"));
  return written;
}

/** @param {Partial<Memory>} start */
export function add(start) {
  const { body, filled } = form(start, t("Automatic", "自动判断"));
  const byLine = h("input", { type: "checkbox" });
  dialog({
    title: t("Add a memory", "添加记忆"),
    body: [...body, h("label", "inline", byLine, t("Each line is a memory of its own", "每行作为一条记忆"))],
    verb: t("Save", "保存"),
    submit() {
      const { text = "", ...rest } = filled();
      const texts = byLine.checked && text ? text.split("\n").filter((line) => line.trim()) : [text];
      return write(texts.map((text) => ({ ...rest, text })));
    },
  });
}

/** @param {Memory} memory */
export function correct(memory) {
  // The service copies the other fields from the old version, unless the request gives them.
  const { fields, filled } = form({ text: memory.text }, "");
  const about = t(
    "The old one stays in the history, and is no longer recalled.",
    "旧的说法会留在历史里，但不再被召回。",
  );
  dialog({
    title: t("Correct this memory", "更正这条记忆"),
    body: [h("p", "muted", about), fields("text"), fields("why")],
    verb: t("Save", "保存"),
    submit: async () => openMemory((await write([{ text: "", ...filled(), replaces: memory.id }]))[0].id),
  });
}

/** The patch that takes `changes` back. @param {Memory} memory @param {object} changes */
function reverse(memory, changes) {
  // Leaving the vault masks secrets, so the way back needs the text too.
  const names = [...Object.keys(changes), ...(memory.zone === "vault" ? ["text"] : [])];
  return Object.fromEntries(Object.entries(memory).filter(([name]) => names.includes(name)));
}

/** @param {Memory} memory */
export function edit(memory) {
  const { body, changed } = form(memory, t("Automatic", "自动判断"));
  async function submit() {
    const [api, path, changes] = [client(), memoryPath(memory.id), changed()];
    if (!Object.keys(changes).length) return;
    /** @type {Updated} */
    const saved = await api.patch(path, { ...changes, revision: memory.revision }).finally(() => announce("change"));
    const undo = () => api.patch(path, { ...reverse(memory, changes), revision: saved.revision });
    const notes = describeSuperseded(getSupersededIds(saved, memory).length) + remarks(changes.text ? [saved] : []);
    toast(t("Saved", "已保存") + notes, canUndo(changes, memory, saved) ? undo : undefined);
  }
  dialog({ title: t("Edit this memory", "编辑记忆"), body, verb: t("Save", "保存"), submit });
}

/** @param {Memory[]} targets */
export function editAll(targets) {
  const unchanged = t("Unchanged", "保持不变");
  const { controls, fields, filled } = form({}, unchanged);
  controls.scope.placeholder = unchanged;
  controls.tags.placeholder = t("Added to those it has", "追加到已有标签");
  async function submit() {
    const { tags, ...changes } = filled();
    if (!tags && !Object.keys(changes).length) return;
    const api = client();
    const { done, failureNote } = await runOnEach(api, targets, (api, memory) =>
      api.patch(memoryPath(memory.id), { ...changes, tags: tags && [...new Set([...memory.tags, ...tags])] }),
    );
    const supersededIds = new Set(done.flatMap(({ memory, reply }) => getSupersededIds(reply, memory)));
    const count = memories(done.filter(({ memory }) => !supersededIds.has(memory.id)).length);
    const undo = () =>
      Promise.all(done.map(({ memory }) => api.patch(memoryPath(memory.id), reverse(memory, filled()))));
    toast(
      t(`Changed ${count}`, `已修改 ${count}`) + failureNote + describeSuperseded(supersededIds.size),
      done.every(({ memory, reply }) => canUndo(changes, memory, reply)) ? undo : undefined,
    );
  }
  const count = memories(targets.length);
  const body = [fields("kind", "zone", "importance"), fields("scope", "tags")];
  dialog({ title: t(`Edit ${count}`, `编辑 ${count}`), body, verb: t("Save", "保存"), submit });
}
