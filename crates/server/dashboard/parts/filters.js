// The filters above the list of memories. Their state is kept in the address.

/** @import { Setting } from "../lib/types.js" */
import { client } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { DAY } from "../lib/format.js";
import { KINDS, OPEN_ZONES, STATES, choices } from "../lib/labels.js";
import { t } from "../lib/language.js";
import { note, place } from "../lib/place.js";
import { button, optionsOf, select } from "./widgets.js";

/** The UTC offset in milliseconds. @param {number} time @param {string | undefined} timeZone */
function getOffset(time, timeZone) {
  const text = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(time);
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(text) ?? [];
  return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/**
 * The first instant in `timeZone` of the date that starts at `utcMidnight` in UTC.
 * @param {number} utcMidnight @param {string | undefined} timeZone
 */
function getDayStart(utcMidnight, timeZone) {
  // The offset may change at midnight, so both the earlier and the later one are tried.
  const candidates = [-DAY, DAY].map((shift) => utcMidnight - getOffset(utcMidnight + shift, timeZone));
  return Math.min(...candidates.filter((time) => time + getOffset(time, timeZone) >= utcMidnight));
}

/**
 * Converts two dates to whole days in the setting `time_zone`, or in the browser's zone if that is unset.
 * @param {string} since @param {string} until Either may be empty.
 */
async function resolvePeriod(since, until) {
  /** @type {Setting[]} */
  const settings = since || until ? (await client().get("/settings")).settings : [];
  const timeZone = settings.find(({ name }) => name === "time_zone")?.value?.toString();
  return {
    since: since ? new Date(getDayStart(Date.parse(since), timeZone)).toJSON() : null,
    until: until ? new Date(getDayStart(Date.parse(until) + DAY, timeZone) - 1).toJSON().replace("Z", "999999Z") : null,
  };
}

/** @param {() => unknown} listener */
export function filters(listener) {
  /** @param {string} name */
  const kept = (name) => place.params.get(name) ?? "";
  /** @param {string} name @param {string} title @param {[string, string][]} options */
  const chooser = (name, title, options) => select([["", title], ...options], kept(name), { "aria-label": title });
  /** @param {string} name @param {string} title */
  const day = (name, title) => h("input", { type: "date", max: "9999-12-31", "aria-label": title, value: kept(name) });
  const controls = {
    kind: chooser("kind", t("Kind", "类型"), choices(KINDS)),
    zone: chooser("zone", t("Zone", "分区"), choices(OPEN_ZONES)),
    state: chooser("state", t("State", "状态"), [...choices(STATES), ["pinned", t("Pinned", "已固定")]]),
    scope: chooser("scope", t("Project", "项目"), kept("scope") ? [[kept("scope"), kept("scope")]] : []),
    since: day("since", t("From", "起始日期")),
    until: day("until", t("Until", "截止日期")),
  };
  const { kind, zone, state, scope, since, until } = controls;
  const isSet = () => Object.values(controls).some(({ value }) => value);

  function draw() {
    for (const control of Object.values(controls)) control.classList.toggle("set", Boolean(control.value));
    clearer.hidden = !isSet();
    zone.disabled = place.isVaultOpen;
  }
  function changed() {
    note(Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value])));
    draw();
    listener();
  }
  function clear() {
    for (const control of Object.values(controls)) control.value = "";
    changed();
  }
  const clearer = button(t("Clear", "清除"), clear, { class: "button quiet" });
  draw();

  return {
    element: h(
      "div",
      { class: "filters", onchange: changed },
      kind,
      zone,
      state,
      scope,
      h("span", "days", since, "–", until),
      clearer,
    ),
    isSet,
    clear,
    draw,
    /** @param {string[]} names */
    offerScopes(names) {
      const all = [...new Set([...names, scope.value])].filter(Boolean);
      fill(
        scope,
        optionsOf(
          [["", t("Project", "项目")], ...all.map((name) => /** @type {[string, string]} */ ([name, name]))],
          scope.value,
        ),
      );
    },
    /** As the API's `filter`. */
    read: async () => ({
      kind: kind.value || null,
      zone: place.isVaultOpen ? "vault" : zone.value || null,
      state: (state.value !== "pinned" && state.value) || null,
      pinned: state.value === "pinned" || null,
      scope: scope.value || null,
      ...(await resolvePeriod(since.value, until.value)),
    }),
  };
}
