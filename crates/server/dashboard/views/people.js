// The people that a space knows, and the promises made to them.

/** @import { Labels } from "../lib/labels.js" */
/** @import { Memory, Person, Profile } from "../lib/types.js" */
import { client, onChange } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { date, when } from "../lib/format.js";
import { label } from "../lib/labels.js";
import { t } from "../lib/language.js";
import { apply, undoChange } from "../parts/actions.js";
import { row } from "../parts/row.js";
import { button, card, empty, heading, properties, region } from "../parts/widgets.js";

/** @type {Labels} */
const ENTRIES = {
  like: ["Likes", "喜欢"],
  dislike: ["Dislikes", "不喜欢"],
  fact: ["Fact", "事实"],
  event: ["Event", "事件"],
  promise: ["Promise", "约定"],
  note: ["Note", "备注"],
};

/** @type {Labels} */
const ENDINGS = { done: ["Kept", "已兑现"], broken: ["Broken", "未兑现"], cancelled: ["Cancelled", "已取消"] };

/** @param {Memory} promise @param {string} status */
function close(promise, status) {
  const path = `/ledger/${encodeURIComponent(promise.id)}`;
  const ending = label(ENDINGS, status);
  return apply(
    [promise],
    () => t(`Marked as ${ending.toLowerCase()}`, `已标记为“${ending}”`),
    (api) => api.patch(path, { status }),
    undoChange,
  );
}

/** @param {Memory} promise @param {boolean} isDue */
function promiseRow(promise, isDue) {
  const { name, person, due } = promise.entry ?? {};
  const meta = [
    h("strong", "", name ?? person),
    isDue && h("span", "badge warning", t("Due", "已到期")),
    due && h("span", "", t(`By ${date(due)}`, `期限 ${date(due)}`)),
  ];
  const endings = Object.keys(ENDINGS).map((status) =>
    button(label(ENDINGS, status), () => close(promise, status), {
      class: status === "done" ? "button" : "button quiet",
    }),
  );
  return row(promise, { meta, after: h("span", "buttons", endings) });
}

async function promises() {
  const api = client();
  /** @type {{ entries: Memory[] }[]} */
  const [due, open] = await Promise.all([
    api.post("/ledger/due", {}),
    api.get("/ledger", { kind: "promise", status: "active", limit: 200 }),
  ]);
  const later = open.entries.filter(({ id }) => !due.entries.some((entry) => entry.id === id));
  const rows = [
    ...due.entries.map((entry) => promiseRow(entry, true)),
    ...later.map((entry) => promiseRow(entry, false)),
  ];
  return card(
    t("Promises", "约定"),
    rows.length ? h("ul", "memories", rows) : h("p", "muted", t("No promise is open.", "没有待兑现的约定。")),
  );
}

/** @param {Person} person */
async function profile({ person, name, messages }) {
  /** @type {Profile} */
  const { entries, sayings, topics, last_seen } = await client().get(`/people/${encodeURIComponent(person)}`, {
    scope: "*",
  });
  const entryRows = entries.map((memory) => {
    const { kind = "", status = "" } = memory.entry ?? {};
    return row(memory, {
      meta: [h("span", "badge", label(ENTRIES, kind)), status !== "active" && label(ENDINGS, status)],
    });
  });
  const rows = [...entryRows, ...sayings.map((memory) => row(memory))];
  return card(
    name ?? person,
    messages > 0 &&
      properties([
        [t("Messages", "发言数"), messages],
        [t("Last seen", "最近发言"), last_seen && when(last_seen)],
        [t("Talks about", "常聊"), topics.join(" · ")],
      ]),
    rows.length > 0 && h("ul", "memories", rows),
  );
}

/** @param {HTMLElement} main @param {AbortSignal} signal */
export function show(main, signal) {
  let chosen = "";
  const people = region("people", async () => {
    /** @type {Person[]} */
    const all = (await client().get("/people")).people;
    const current = all.find(({ person }) => person === chosen) ?? all[0];
    if (!current) {
      return empty(
        "people",
        t("Nobody yet", "还不认识任何人"),
        t(
          "People appear when an agent notes something about them.",
          "智能体记下某个人的事之后，这个人就会出现在这里。",
        ),
      );
    }
    const list = all.map(({ person, name, entries, messages }) => {
      const choose = () => {
        chosen = person;
        return people.refresh();
      };
      const content = [
        h("span", { class: "avatar", "aria-hidden": true }, [...(name ?? person)][0]),
        h("span", "name", name ?? person),
        h("span", "figure", entries + messages),
      ];
      return button(content, choose, {
        class: "button quiet",
        "aria-pressed": person === current.person,
        "data-focus": `person ${person}`,
      });
    });
    return [h("div", "roster", list), await profile(current)];
  });
  const open = region("", promises);
  onChange(signal, () => Promise.all([people.refresh(), open.refresh()]));
  fill(
    main,
    heading(
      t("People and promises", "人物与约定"),
      t("Who is who, and what is still owed.", "记得每个人，也记得答应过的事。"),
    ),
    open.element,
    people.element,
  );
}
