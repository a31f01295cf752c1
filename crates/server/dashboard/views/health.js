// The model, the space in figures, and maintenance.

/** @import { Labels } from "../lib/labels.js" */
/** @import { Mood, Stats, Status } from "../lib/types.js" */
import { client, onChange } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { DAY, date, dateTime, megabytes, memories, number, percent } from "../lib/format.js";
import { KINDS, MODEL_STATES, STATES, ZONES, label } from "../lib/labels.js";
import { t } from "../lib/language.js";
import { maintenance } from "../parts/maintenance.js";
import { bar, card, heading, properties, region } from "../parts/widgets.js";

const POLL_MS = 2000;

/** @type {Record<string, string>} */
const TONES = { ready: "good", loading: "warning", failed: "danger", off: "" };

/** @type {Labels} */
const FEELINGS = {
  calm: ["Calm", "平静"],
  joy: ["Joy", "喜悦"],
  surprise: ["Surprise", "惊讶"],
  low: ["Low", "低落"],
  sadness: ["Sadness", "悲伤"],
  fear: ["Fear", "不安"],
  anger: ["Anger", "生气"],
  disgust: ["Disgust", "厌恶"],
};

/** @param {Status} status */
function modelCard({ model, memories: count, backlog, pending, failures, unerased, version }) {
  const { name, state, reason, download, dimensions, precision } = model;
  const coverage = state === "off" ? 0 : 1 - backlog.vectors / Math.max(1, count);
  return card(
    t("Model", "模型"),
    h(
      "div",
      "buttons",
      h("span", `badge ${TONES[state]}`, label(MODEL_STATES, state)),
      state !== "off" && h("code", "text", name),
    ),
    reason && h("p", `note small ${state === "failed" ? "danger" : "warning"}`, reason),
    state !== "ready" &&
      h("p", "muted small", t("Without a model, search goes by keywords.", "没有模型时，搜索按关键词进行。")),
    h(
      "div",
      "bars",
      download &&
        bar(
          download.file,
          download.done / download.total,
          `${megabytes(download.done)} / ${megabytes(download.total)}`,
        ),
      bar(t("Semantic coverage", "语义覆盖率"), coverage, percent(Math.floor(100 * coverage) / 100)),
    ),
    properties([
      [
        t("Vectors", "向量"),
        dimensions && t(`${dimensions} dimensions, ${precision}`, `${dimensions} 维，${precision}`),
      ],
      [
        t("Background work", "后台任务"),
        pending ? t(`${number(pending)} waiting`, `${number(pending)} 项待处理`) : t("All done", "全部完成"),
      ],
      [
        t("Awaiting erasure", "待彻底清除"),
        unerased &&
          t(
            `Deleted text of ${memories(unerased.memories)}, since ${dateTime(unerased.since)}. Compact erases it now.`,
            `${memories(unerased.memories)}的已删除内容仍在文件里，最早删除于 ${dateTime(unerased.since)}。点“压缩”可立即清除。`,
          ),
      ],
      [t("Last failure", "最近的故障"), failures.last],
      [t("Version", "版本"), version],
    ]),
  );
}

/** @param {number[]} days Today is last. */
function activityCard(days) {
  const [most, sum] = [Math.max(1, ...days), days.reduce((sum, count) => sum + count, 0)];
  /** @param {number} at */
  const day = (at) => date(Date.now() - (days.length - 1 - at) * DAY);
  const columns = days.map((count, at) =>
    h("span", { title: `${day(at)} · ${memories(count)}`, style: { "--share": count / most } }),
  );
  return card(
    t("The last 30 days", "最近 30 天"),
    h("div", { class: "activity", role: "img", "aria-label": memories(sum) }, columns),
    h("div", "meta spread", h("span", "", day(0)), h("span", "", memories(sum)), h("span", "", t("Today", "今天"))),
  );
}

/** @param {Labels} labels @param {(name: string) => number} count @param {(count: number) => string} format */
function bars(labels, count, format = number) {
  const names = Object.keys(labels);
  const most = format === percent ? 1 : Math.max(...names.map(count));
  return h(
    "div",
    "bars",
    names.map((name) =>
      bar(label(labels, name), count(name) / most, format(count(name)), labels === KINDS ? name : undefined),
    ),
  );
}

/** @param {Mood} mood */
const moodCard = ({ enabled, feeling, feelings }) =>
  card(
    t("Mood: ", "心情：") + (enabled ? label(FEELINGS, feeling) : t("off", "已关闭")),
    bars(FEELINGS, (name) => feelings[name], percent),
  );

/** @param {HTMLElement} main @param {AbortSignal} signal */
export function show(main, signal) {
  const api = client();
  let timer = 0;
  const model = region("single", async () => {
    /** @type {Status} */
    const status = await api.get("/status");
    clearTimeout(timer);
    if (status.pending || status.model.state === "loading")
      timer = setTimeout(() => signal.aborted || model.refresh(), POLL_MS);
    return modelCard(status);
  });
  const figures = region("contents", async () => {
    /** @type {[Stats, Mood]} */
    const [stats, mood] = await Promise.all([api.get("/stats"), api.get("/mood")]);
    const states = Object.keys(STATES).map((state) =>
      h("div", "", h("strong", "", number(stats.states[state])), h("span", "", label(STATES, state))),
    );
    return [
      activityCard(stats.activity),
      h("div", "card figures states", states),
      h(
        "div",
        "columns thirds",
        card(
          t("Zones", "分区"),
          bars(ZONES, (zone) => stats.zones[zone].memories),
        ),
        card(
          t("Kinds", "类型"),
          bars(KINDS, (kind) => stats.kinds[kind]),
        ),
        moodCard(mood),
      ),
    ];
  });
  onChange(signal, () => Promise.all([model.refresh(), figures.refresh()]));
  fill(
    main,
    heading(
      t("Health", "运行状态"),
      t("The model, this space in figures, and upkeep.", "模型、这个空间的统计，以及日常维护。"),
    ),
    h("div", "columns", model.element, figures.element),
    maintenance(),
  );
}
