// A memory in a list.

/** @import { Child } from "../lib/dom.js" */
/** @import { Memory } from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { percent, when } from "../lib/format.js";
import { KINDS, STATES, ZONES, label } from "../lib/labels.js";
import { t } from "../lib/language.js";
import { place } from "../lib/place.js";
import { icon } from "./icons.js";
import { openMemory } from "./panel.js";

/** A row shows three lines, and laying out a whole long text for them is slow. */
const SHOWN_CHARACTERS = 600;

/** @param {string} kind */
export const kindLabel = (kind) => h("span", { class: "kind", "data-kind": kind }, label(KINDS, kind));

/** @param {Memory} memory */
export const marks = (memory) => [
  memory.pinned && h("span", "badge accent", icon("pin"), t("Pinned", "已固定")),
  memory.state !== "active" && h("span", "badge", label(STATES, memory.state)),
  memory.scheduled && h("span", "badge", t("Scheduled", "尚未生效")),
  memory.tainted && h("span", "badge danger", t("Tainted", "可疑指令")),
  memory.masked && h("span", "badge warning", t("Masked", "已遮盖")),
  memory.key && h("code", "badge", memory.key),
  ...memory.tags.map((tag) => h("span", "tag", `#${tag}`)),
];

/** @param {Memory} memory @param {{ before?: Child, after?: Child, meta?: Child }} [parts] */
export function row(memory, { before, after, meta } = {}) {
  const { id, kind, state, strength } = memory;
  const title = t(`Strength ${percent(strength)}`, `强度 ${percent(strength)}`);
  return h(
    "li",
    {
      class: place.params.get("id") === id ? "memory open" : "memory",
      "data-id": id,
      "data-state": state,
      "data-kind": kind,
    },
    before,
    h(
      "button",
      { type: "button", class: "opener", "data-focus": `open ${id}`, onclick: () => openMemory(id, memory) },
      h("span", "text clamped", memory.text.slice(0, SHOWN_CHARACTERS)),
      h(
        "span",
        "meta",
        meta ?? [kindLabel(kind), h("span", "", label(ZONES, memory.zone))],
        memory.scope && h("span", "scope", memory.scope),
        h("time", { datetime: memory.at }, when(memory.at)),
        marks(memory),
      ),
    ),
    after,
    h("span", { class: "strength", role: "img", title, style: { "--share": strength } }),
  );
}

/** A line that opens another memory. @param {{ id: string, text: string }} memory @param {Child} lead */
export const reference = ({ id, text }, lead) =>
  h(
    "button",
    { type: "button", class: "reference", onclick: () => openMemory(id) },
    lead,
    h("span", "text clamped", text.slice(0, SHOWN_CHARACTERS)),
  );
