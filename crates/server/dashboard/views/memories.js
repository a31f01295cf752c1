// The newest memories, or a search's results.

/** @import { Memory, Stats } from "../lib/types.js" */
import { client, onChange } from "../lib/api.js";
import { fill, h, onKeys, onTyping, refocus } from "../lib/dom.js";
import { memories, number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { note, place } from "../lib/place.js";
import { actionsFor } from "../parts/actions.js";
import { filters } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { closePanel } from "../parts/panel.js";
import { row } from "../parts/row.js";
import { button, empty, heading, iconButton, region } from "../parts/widgets.js";

const PAGE = 40;
const LARGEST_PAGE = 1000;

/** @param {HTMLElement} main @param {AbortSignal} signal */
export function show(main, signal) {
  const api = client();
  /** @type {Memory[]} */
  let shown = [];
  /** @type {string | null} */
  let next = null;
  /** How many rows a refresh brings back, so that an edit far down does not lose the place. */
  let wanted = PAGE;
  /** @type {Set<string>} */
  const chosen = new Set();

  const search = h("input", {
    type: "search",
    value: place.params.get("q"),
    placeholder: t("Search by meaning or by words", "按意思或关键词搜索"),
    "aria-label": t("Search", "搜索"),
  });
  const filter = filters(startOver);
  const summary = h("span", "", "\u00a0");
  const bulk = h("div", { class: "bulk", role: "toolbar", "aria-label": t("Selection", "批量操作"), hidden: true });
  const vault = button([icon("lock"), t("Vault", "保险箱")], toggleVault, { "aria-pressed": place.isVaultOpen });
  const list = region("results", load);

  async function add() {
    const { zone, scope } = await filter.read();
    (await import("../parts/editor.js")).add({ zone: zone ?? undefined, scope });
  }

  function startOver() {
    // What is sought in the vault stays out of the browser's history.
    note({ q: place.isVaultOpen ? null : search.value.trim() });
    wanted = PAGE;
    chosen.clear();
    list.refresh();
  }

  function toggleVault() {
    place.isVaultOpen = !place.isVaultOpen;
    vault.ariaPressed = String(place.isVaultOpen);
    search.value = "";
    closePanel();
    fill(list.element);
    filter.draw();
    startOver();
  }

  /** @param {() => boolean} isLatest */
  async function load(isLatest) {
    const [query, conditions] = [search.value.trim(), await filter.read()];
    const deep = conditions.state === "superseded" || conditions.state === "merged";
    const reply = await (query
      ? api.post("/recall", { query, limit: PAGE, scope: "*", filter: conditions, deep, peek: true, explain: true })
      : api.get("/memories", { ...conditions, limit: Math.min(wanted, LARGEST_PAGE) }));
    if (!isLatest()) return null;
    [shown, next] = [reply.hits ?? reply.memories, reply.next ?? null];
    drawBulk();
    const rows = h("ul", "memories", shown.map(listRow));
    const order = reply.semantic
      ? t("Best match first", "按相关度排序")
      : t("Matched by keywords alone", "仅按关键词匹配");
    const vaultNote = t(
      "The vault is open. Nothing in it goes into a prompt unasked.",
      "保险箱已打开。这里的内容不会被自动放进提示词。",
    );
    return [
      place.isVaultOpen && h("p", "note warning", icon("lock"), vaultNote),
      query &&
        shown.length > 0 &&
        h("p", "muted small", order, t(". Searching here reinforces nothing.", "。在这里搜索不会强化记忆。")),
      shown.length ? rows : nothing(query, conditions.state),
      next && moreButton(rows),
    ];
  }

  /** @param {HTMLElement} rows */
  function moreButton(rows) {
    async function more() {
      /** @type {{ memories: Memory[], next: string | null }} */
      const page = await api.get("/memories", { ...(await filter.read()), limit: PAGE, cursor: next });
      if (!rows.isConnected) return;
      shown.push(...page.memories);
      [next, wanted] = [page.next, shown.length];
      rows.append(...page.memories.map(listRow));
      refocus(rows, `open ${page.memories[0]?.id}`);
      element.hidden = !next;
    }
    const element = button(t("Show more", "显示更多"), more, { class: "button more" });
    return element;
  }

  /** @param {string} query @param {string | null} state */
  function nothing(query, state) {
    if (query || filter.isSet()) {
      const clear = () => {
        search.value = "";
        filter.clear();
      };
      const advice =
        query && state === "asleep"
          ? t(
              "Sleeping memories are never searched. Empty the search box to list them.",
              "休眠的记忆不参与搜索，清空搜索框即可列出。",
            )
          : t("Try other words, or fewer filters.", "换个说法，或者放宽筛选条件。");
      return empty("search", t("Nothing matches", "没有找到"), advice, button(t("Show all", "显示全部"), clear));
    }
    const first = button(t("Add the first", "添加第一条"), add);
    if (place.isVaultOpen) return empty("lock", t("The vault is empty", "保险箱是空的"), null, first);
    const advice = t(
      "Connect an agent with jiyi connect, or add one yourself.",
      "用 jiyi connect 接入智能体，或者先手动记一条。",
    );
    return empty("memories", t("No memories yet", "还没有记忆"), advice, first);
  }

  /** @param {Memory} memory */
  function listRow(memory) {
    const { id } = memory;
    const before = h("input", {
      type: "checkbox",
      checked: chosen.has(id),
      "aria-label": t("Select", "选择"),
      "data-focus": `select ${id}`,
    });
    before.addEventListener("change", () => {
      if (before.checked) chosen.add(id);
      else chosen.delete(id);
      drawBulk();
    });
    const tools = actionsFor([memory]).map((action) =>
      iconButton(action.icon, action.title, action.run, { "data-focus": `${action.name} ${id}` }),
    );
    return row(memory, { before, after: h("span", "tools", tools) });
  }

  /** @param {boolean} checked */
  function chooseAll(checked) {
    chosen.clear();
    if (checked) shown.forEach(({ id }) => chosen.add(id));
    for (const box of list.element.querySelectorAll("input")) box.checked = checked;
    drawBulk();
  }

  function drawBulk() {
    const targets = shown.filter(({ id }) => chosen.has(id));
    bulk.hidden = !targets.length;
    fill(
      bulk,
      h("strong", "", t(`${targets.length} selected`, `已选 ${targets.length} 条`)),
      button(t("Select all shown", "全选本页"), () => chooseAll(true), { class: "button quiet", "data-focus": "all" }),
      actionsFor(targets).map(({ name, icon: picture, title, run }) =>
        button([icon(picture), title], run, { class: "button quiet", "data-focus": name }),
      ),
      iconButton("close", t("Select none", "取消选择"), () => chooseAll(false)),
    );
  }

  async function count() {
    // The list says so if the service is gone.
    /** @type {Stats | null} */
    const stats = await api.get("/stats").catch(() => null);
    if (!stats) return;
    const [active, dormant] = [number(stats.states.active), number(stats.states.dormant)];
    summary.textContent =
      memories(stats.memories) +
      t(` · ${active} active · ${dormant} dormant`, ` · ${active} 条活跃 · ${dormant} 条已淡忘`);
    filter.offerScopes(Object.keys(stats.scopes));
  }

  /** @param {number} step */
  function move(step) {
    const rows = [...list.element.querySelectorAll("li")];
    const focused = rows.findIndex((each) => each.contains(document.activeElement));
    const at = focused < 0 ? rows.findIndex((each) => each.matches(".open")) : focused;
    rows[Math.max(0, at + step)]?.querySelector("button")?.focus();
  }

  onTyping(search, signal, startOver);
  onKeys(signal, { n: add, j: () => move(1), k: () => move(-1) });
  onChange(signal, () => Promise.all([list.refresh(), count()]));
  count();
  fill(
    main,
    heading(
      t("Memories", "记忆"),
      summary,
      vault,
      button([icon("add"), t("Add", "添加")], add, { class: "button primary" }),
    ),
    h("div", "search", icon("search"), search, h("kbd", { "aria-hidden": true }, "/")),
    filter.element,
    list.element,
    bulk,
  );
}
