// The jobs that the owner can start by hand, each with its result in place.

/** @import { Child } from "../lib/dom.js" */
import { announce, client } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { megabytes, memories, number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { place } from "../lib/place.js";
import { dialog } from "./notices.js";
import { button, card } from "./widgets.js";

/** @typedef {(result: Child, tone?: string) => void} Say */

/** @param {Say} say */
async function verify(say) {
  const { ok, events, memories: count, problem_count, problems } = await client().post("/verify", {});
  if (ok)
    say(
      t(
        `${memories(count)} and ${number(events)} events agree.`,
        `${memories(count)}与 ${number(events)} 条审计记录一致。`,
      ),
    );
  else say([t(`Problems found: ${problem_count}`, `发现 ${problem_count} 处问题：`), ...problems].join("\n"), "danger");
}

/** Shows what it would do before it does it. @param {Say} say */
async function consolidate(say) {
  const api = client();
  /** @type {{ merged: number, digests: number, promoted: number, groups: { text: string }[] }} */
  const plan = await api.post("/consolidate", { dry_run: true, full: true });
  if (!plan.merged && !plan.promoted) return say(t("There is nothing to consolidate.", "暂时没有需要巩固的记忆。"));
  /** @param {typeof plan} outcome */
  const counts = ({ merged, digests, promoted }) =>
    t(
      `Episodes merged: ${merged}. Digests: ${digests}. Promoted to knowledge: ${promoted}.`,
      `${merged} 条事件并入 ${digests} 条摘要，${promoted} 条升为知识。`,
    );
  dialog({
    title: t("Consolidate now?", "现在巩固？"),
    body: [
      h("p", "", counts(plan)),
      ...plan.groups.slice(0, 3).map(({ text }) => h("blockquote", "muted", h("span", "text clamped", text))),
    ],
    verb: t("Consolidate", "巩固"),
    async submit() {
      say(counts(await api.post("/consolidate", { full: true })));
      announce("change");
    },
  });
}

/** @param {Say} say */
async function reindex(say) {
  await client().post("/reindex", {});
  say(t("Keywords are rebuilt. Vectors follow in the background.", "关键词索引已重建，向量会在后台补齐。"));
  announce("change");
}

/** @param {Say} say */
async function compact(say) {
  const { bytes_before, bytes_after, purged } = await client().post("/compact");
  const count = memories(purged);
  const purgeNote = purged ? t(`. Purged ${count} after long dormancy`, `。已永久删除淡忘过久的 ${count}`) : "";
  say(`${megabytes(bytes_before)} → ${megabytes(bytes_after)}${purgeNote}`);
  announce("change");
}

/** @param {Say} say */
function download(say) {
  const name = `jiyi-${place.space}.jsonl`;
  dialog({
    title: t("Export this space?", "导出这个空间？"),
    body: h(
      "p",
      "muted",
      t("The file holds every memory as plain text, the vault too.", "导出的文件是明文，包含保险箱里的内容。"),
    ),
    verb: t("Export", "导出"),
    async submit() {
      const file = await client().download("/export");
      const href = URL.createObjectURL(file);
      h("a", { href, download: name }).click();
      // The browser reads it after the click has returned.
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      say(name);
    },
  });
}

/** @param {string} name @param {string} about @param {(say: Say) => unknown} run */
function job(name, about, run) {
  const result = h("div", { role: "status" });
  /** @type {Say} */
  const say = (text, tone = "good") => fill(result, h("p", `note small ${tone}`, text));
  const start = () => {
    fill(result);
    return run(say);
  };
  return h("div", "setting", h("div", "", about, result), button(name, start));
}

export const maintenance = () =>
  card(
    t("Maintenance", "维护"),
    job(
      t("Verify", "校验"),
      t("Check the store against its signed audit chain.", "对照带签名的审计链，检查数据是否完好。"),
      verify,
    ),
    job(
      t("Consolidate", "巩固"),
      t("Fold related episodes into digests. You see the plan first.", "把相关的事件合并成摘要，执行前可以预览。"),
      consolidate,
    ),
    job(t("Reindex", "重建索引"), t("Rebuild every index from the store.", "根据已存的记忆重建全部索引。"), reindex),
    job(
      t("Compact", "压缩"),
      t("Erase deleted text from every file, and free its room.", "从所有文件中彻底清除已删除的内容，并释放空间。"),
      compact,
    ),
    job(t("Export", "导出"), t("Download this space as JSON Lines.", "把这个空间下载为 JSON Lines 文件。"), download),
  );
