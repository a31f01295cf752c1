// All that is known of one memory.

/** @import { Child } from "../lib/dom.js" */
/** @import { Labels } from "../lib/labels.js" */
/** @import { History, Memory, Neighbour, Plot } from "../lib/types.js" */
import { announce, client, memoryPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { date, dateTime, duration, number, percent } from "../lib/format.js";
import { RELATIONS, STATES, ZONES, label } from "../lib/labels.js";
import { t } from "../lib/language.js";
import { place } from "../lib/place.js";
import { actionsFor } from "./actions.js";
import { curve } from "./curve.js";
import { correct } from "./editor.js";
import { icon } from "./icons.js";
import { dialog } from "./notices.js";
import { closePanel } from "./panel.js";
import { kindLabel, marks, reference } from "./row.js";
import { scoreBars } from "./score.js";
import { button, empty, properties } from "./widgets.js";

/** @type {Labels} */
const EVENTS = {
  created: ["Written", "写入"],
  edited: ["Edited", "修改"],
  reworded: ["Reworded", "改写"],
  redacted: ["Redacted", "隐去内容"],
  slept: ["Put to sleep", "休眠"],
  woken: ["Woken", "唤醒"],
  superseded: ["Superseded", "被取代"],
  merged: ["Merged", "被合并"],
  restored: ["Restored", "恢复"],
  trimmed: ["Oldest wording dropped", "丢弃最早的措辞"],
};

/** @param {string} title @param {Child[]} children */
const section = (title, ...children) => h("section", { "aria-label": title }, h("h2", "", title), ...children);

/** @param {string} name @param {string} value */
const figure = (name, value) => h("div", "", h("strong", "", value), h("span", "", name));

/** @param {string} id @param {Memory} [hit] */
export async function detail(id, hit) {
  const [api, path] = [client(), memoryPath(id)];
  /** @type {Memory} */
  const memory = await api.get(path);
  if (memory.zone === "vault" && !place.isVaultOpen) {
    return empty(
      "lock",
      t("This is in the vault", "这条记忆在保险箱里"),
      t("Open the vault to read it.", "打开保险箱后才能查看。"),
    );
  }
  /** @type {[Plot, History, { neighbours: Neighbour[] }, { events: { action: string, at: string }[] }]} */
  const [plot, history, { neighbours }, { events }] = await Promise.all([
    api.get(`${path}/curve`),
    api.get(`${path}/history`),
    api.get(`${path}/links`, { scope: "*" }),
    api.get("/audit", { id, limit: 20 }),
  ]);
  const isLive = memory.state === "active" || memory.state === "dormant";
  const links = neighbours.map(({ relation, memory }) =>
    reference(memory, h("span", "badge", label(RELATIONS, relation))),
  );
  return h(
    "article",
    { "data-kind": memory.kind },
    h("div", "meta", kindLabel(memory.kind), h("span", "", label(ZONES, memory.zone)), marks(memory)),
    h("p", "text lead", memory.text),
    h(
      "div",
      "buttons",
      isLive && button([icon("correct"), t("Correct", "更正")], () => correct(memory)),
      actionsFor([memory]).map((action) =>
        button([icon(action.icon), action.title], action.run, { "data-focus": action.name }),
      ),
    ),
    hit?.explain && section(t("Why it was found", "得分构成"), scoreBars(hit.score ?? 0, hit.explain)),
    section(
      t("Forgetting curve", "遗忘曲线"),
      h(
        "div",
        "figures",
        figure(t("Strength", "当前强度"), percent(memory.strength)),
        figure(t("Importance", "重要度"), percent(memory.importance)),
        figure(t("Recalls", "被想起"), number(memory.recalls)),
        figure(t("Stability", "稳定期"), plot.dormant_from ? duration(memory.stability) : "∞"),
      ),
      curve(plot),
    ),
    section(
      t("Links", "关联"),
      links.length ? links : h("p", "muted small", t("Nothing is linked to it.", "暂无关联的记忆。")),
    ),
    section(t("Source", "来源"), source(memory)),
    section(
      t("History", "历史"),
      past(memory, history),
      h(
        "ol",
        "timeline",
        events.map(({ action, at }) => h("li", "", label(EVENTS, action), h("time", "muted", dateTime(at)))),
      ),
    ),
  );
}

/** @param {Memory} memory */
function source(memory) {
  /** @param {string} id */
  const link = (id) => reference({ id, text: id }, null);
  return properties([
    [t("When", "时间"), dateTime(memory.at)],
    [t("Project", "项目"), memory.scope ?? t("Global", "全局")],
    [t("First said in", "最初提到的项目"), memory.said_in],
    [t("Why", "理由"), memory.why],
    [t("Speaker", "说话人"), memory.speaker],
    [t("Session", "会话"), memory.session],
    [t("Person", "人物"), memory.entry?.name ?? memory.entry?.person],
    [t("Drawn from", "提炼自"), memory.derived_from.length > 0 && memory.derived_from.map(link)],
    [t("Merged into", "已并入"), memory.merged_into && link(memory.merged_into)],
    [t("Metadata", "元数据"), Object.keys(memory.meta).length > 0 && h("code", "", JSON.stringify(memory.meta))],
    ["ID", h("code", "", memory.id)],
  ]);
}

/** Its other versions and earlier wordings. @param {Memory} memory @param {History} history */
function past(memory, { versions, revisions }) {
  const others = versions.filter(({ id }) => id !== memory.id);
  const mayUndo =
    revisions.length > 0 || memory.derived_from.length > 1 || (others.length > 0 && versions[0].id === memory.id);
  return [
    others.map((version) =>
      reference(version, h("span", { class: "badge", title: date(version.at) }, label(STATES, version.state))),
    ),
    revisions.map(({ revision, text }) =>
      h(
        "div",
        "reference",
        h("span", "badge", t(`Revision ${revision}`, `第 ${revision} 版`)),
        h("span", "text", text),
      ),
    ),
    mayUndo &&
      button([icon("undo"), t("Take back the last change", "撤回上一次改动")], () => takeBack(memory), {
        class: "button quiet",
      }),
  ];
}

/** @param {Memory} memory */
function takeBack({ id, state }) {
  const aboutSleep = t(
    "If the last change was the sleep, only that is undone. ",
    "如果上一次改动是休眠，则只撤回休眠。",
  );
  const about = t(
    "An edit returns to the earlier wording, and a promise to its earlier status. A correction goes to sleep, and the version before it is current again. A digest is dissolved into its episodes.",
    "编辑会恢复为之前的措辞，约定会恢复为之前的状态；更正会被休眠，上一个版本重新生效；合并出的摘要会还原为原来的各条事件。",
  );
  async function submit() {
    await client().post(`${memoryPath(id)}/undo`);
    // A digest that is dissolved no longer exists.
    closePanel();
    announce("change");
  }
  dialog({
    title: t("Take back the last change?", "撤回上一次改动？"),
    body: h("p", "muted", state === "asleep" && aboutSleep, about),
    verb: t("Take back", "撤回"),
    submit,
  });
}
