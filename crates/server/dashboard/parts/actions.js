// What can be done to one memory or to many: with an undo where there is one, and else with a question first.

/** @import { Memory } from "../lib/types.js" */
/** @import { Icon } from "./icons.js" */
import { ApiError, announce, client, memoryPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { memories } from "../lib/format.js";
import { t } from "../lib/language.js";
import { place } from "../lib/place.js";
import { dialog, explain, toast } from "./notices.js";
import { closePanel } from "./panel.js";

/**
 * @typedef {ReturnType<typeof client>} Api
 * @typedef {(api: Api, memory: Memory) => Promise<any>} Step
 */

/**
 * Runs `step` on each of `targets`, and rejects only if all fail. `failureNote` is for the end of a toast.
 * @param {Api} api @param {Memory[]} targets @param {Step} step
 */
export async function runOnEach(api, targets, step) {
  const results = await Promise.allSettled(targets.map(async (memory) => ({ memory, reply: await step(api, memory) })));
  const done = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  const failed = results.find((result) => result.status === "rejected");
  announce("change");
  if (failed && !done.length) throw failed.reason;
  const rest = targets.length - done.length;
  const failureNote = failed ? t(`; ${rest} failed: `, `，另有 ${rest} 条失败：`) + explain(failed.reason) : "";
  return { done, failureNote };
}

/**
 * Runs a step on each memory. If some fail, it says so, and the undo covers the others.
 * @param {Memory[]} targets @param {(count: string) => string} say @param {Step} step
 * @param {Step} [undo] Gets the memory that `step` returned.
 */
export async function apply(targets, say, step, undo) {
  const api = client();
  const { done, failureNote } = await runOnEach(api, targets, step);
  const undoAll = undo && (() => Promise.all(done.map(({ reply }) => undo(api, reply))));
  toast(say(memories(done.length)) + failureNote, undoAll);
}

/** Rejects if the memory has changed since, because the service would undo a different change. @type {Step} */
export async function undoChange(api, { id, state, revision }) {
  /** @type {Memory} */
  const current = await api.get(memoryPath(id));
  if (current.state !== state || current.revision !== revision) throw new ApiError("stale_revision", id);
  await api.post(`${memoryPath(id)}/undo`);
}

/** @param {object} changes @returns {Step} */
export const patch =
  (changes) =>
  (api, { id }) =>
    api.patch(memoryPath(id), changes);

/** @param {string} verb @returns {Step} */
const post =
  (verb) =>
  (api, { id }) =>
    api.post(`${memoryPath(id)}/${verb}`);

/** @param {Memory[]} targets @param {boolean} pinned */
const pin = (targets, pinned) =>
  apply(
    targets.filter((memory) => memory.pinned !== pinned),
    (count) => (pinned ? t(`Pinned ${count}`, `已固定 ${count}`) : t(`Unpinned ${count}`, `已取消固定 ${count}`)),
    patch({ pinned }),
    patch({ pinned: !pinned }),
  );

/** @param {Memory[]} targets */
const sleep = (targets) =>
  apply(
    targets.filter(({ state }) => state !== "asleep"),
    (count) => t(`Put ${count} to sleep`, `已休眠 ${count}`),
    post("sleep"),
    // Not `wake`, which counts as a review.
    undoChange,
  );

/** @param {Memory[]} targets */
const wake = (targets) =>
  apply(
    targets,
    (count) => t(`Woke ${count}`, `已唤醒 ${count}`),
    post("wake"),
    // Nothing makes a memory dormant again but time.
    targets.every(({ state }) => state === "asleep") ? post("sleep") : undefined,
  );

/** @param {Memory[]} targets @param {boolean} history Whether to delete their earlier versions too. */
async function deleteAll(targets, history) {
  const { done, failureNote } = await runOnEach(client(), targets, async (api, { id }) => {
    const reply = await api.delete(memoryPath(id), { history }).catch((error) => {
      // A copy goes with its source, which may have been deleted just before.
      if (!(error instanceof ApiError && error.code === "not_found")) throw error;
    });
    if (place.params.get("id") === id) closePanel();
    return reply;
  });
  const earlierIds = new Set(done.flatMap(({ reply }) => reply?.earlier_versions ?? []));
  const { size } = earlierIds.difference(new Set(done.map(({ memory }) => memory.id)));
  const versionNote = t(
    `. ${size} earlier ${size === 1 ? "version remains" : "versions remain"} under Superseded`,
    `。还留有 ${size} 个旧版本，可在“已被取代”中查看`,
  );
  const count = memories(done.length);
  toast(t(`Deleted ${count}`, `已删除 ${count}`) + failureNote + (size ? versionNote : ""));
}

/** @param {Memory[]} targets */
export function remove(targets) {
  const count = memories(targets.length);
  const withHistory = h("input", { type: "checkbox" });
  dialog({
    title: t(`Delete ${count}?`, `删除 ${count}？`),
    body: [
      ...targets.slice(0, 3).map(({ text }) => h("blockquote", "", h("span", "text clamped", text))),
      h(
        "p",
        "muted",
        t(
          "This cannot be undone. Copies of the text go too, except sentences that you changed or that were also said elsewhere. To keep it out of every result without losing it, put it to sleep.",
          "删除后无法恢复。由它派生的副本会一并删除，但你改动过或在别处也说过的句子会保留。如果只是不想让它再出现，可以改用休眠。",
        ),
      ),
      h("label", "inline", withHistory, t("Also delete earlier versions, if any", "同时删除旧版本（如果有）")),
    ],
    verb: t("Delete", "删除"),
    isDangerous: true,
    submit: () => deleteAll(targets, withHistory.checked),
  });
}

/** @param {Memory[]} targets */
async function edit(targets) {
  const editor = await import("./editor.js");
  if (targets.length === 1) editor.edit(targets[0]);
  else editor.editAll(targets);
}

/** @typedef {{ name: string, icon: Icon, title: string, run: () => unknown }} Action */

/** The actions that suit these memories. @param {Memory[]} targets @returns {Action[]} */
export function actionsFor(targets) {
  const arePinned = targets.every(({ pinned }) => pinned);
  const resting = targets.filter(({ state }) => state === "asleep" || state === "dormant");
  /** @type {(Action | false)[]} */
  const actions = [
    { name: "edit", icon: "edit", title: t("Edit", "编辑"), run: () => edit(targets) },
    {
      name: "pin",
      icon: "pin",
      title: arePinned ? t("Unpin", "取消固定") : t("Pin", "固定"),
      run: () => pin(targets, !arePinned),
    },
    resting.length > 0 && { name: "rest", icon: "sun", title: t("Wake", "唤醒"), run: () => wake(resting) },
    targets.some(({ state }) => state !== "asleep") && {
      name: "rest",
      icon: "moon",
      title: t("Sleep", "休眠"),
      run: () => sleep(targets),
    },
    { name: "delete", icon: "delete", title: t("Delete", "删除"), run: () => remove(targets) },
  ];
  return actions.filter((action) => action !== false);
}
