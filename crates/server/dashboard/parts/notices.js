// Toasts, dialogs and the wording of errors.

/** @import { Child } from "../lib/dom.js" */
/** @import { Labels } from "../lib/labels.js" */
import { ApiError, announce } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { label } from "../lib/labels.js";
import { t } from "../lib/language.js";
import { icon } from "./icons.js";

const TOAST_MS = 10_000;

/** @type {Labels} */
const ERRORS = {
  unreachable: ["The service does not answer. Start it with: jiyi open", "连不上服务。请执行 jiyi open 启动它。"],
  unauthorized: ["This sign-in was used already, or is too old.", "登录链接已用过或已过期。"],
  not_found: ["It no longer exists.", "它已经不存在了。"],
  overloaded: ["The service is overloaded. Try again in a moment.", "服务繁忙，请稍后再试。"],
  stale_revision: ["It was changed elsewhere meanwhile. Open it again.", "这条记忆刚在别处被修改，请重新打开。"],
};

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof ApiError && Object.hasOwn(ERRORS, error.code)) return label(ERRORS, error.code);
  const message = error instanceof Error ? error.message : String(error);
  return t(message, `未能完成：${message}`);
}

/** @param {unknown} error */
export const report = (error) => toast(explain(error)).classList.add("failed");

/** @param {string} message @param {() => Promise<unknown>} [undo] */
export function toast(message, undo) {
  const takeBack = async () => {
    element.remove();
    await undo?.().then(() => toast(t("Undone", "已撤销")), report);
    announce("change");
  };
  /** @type {HTMLElement} */
  const element = h(
    "div",
    "toast",
    h("span", "", message),
    undo && h("button", { class: "undo", onclick: takeBack }, t("Undo", "撤销")),
    h("button", { "aria-label": t("Dismiss", "关闭提示"), onclick: () => element.remove() }, icon("close")),
  );
  const leave = () => (element.matches(":hover, :focus-within") ? setTimeout(leave, 1000) : element.remove());
  setTimeout(leave, TOAST_MS);
  fill(/** @type {HTMLElement} */ (document.getElementById("toasts")), element);
  return element;
}

/**
 * A modal form. It stays open, with what was typed, if `submit` fails.
 * @param {{ title: string, body: Child, verb: string, isDangerous?: boolean, submit: () => Promise<unknown> }} options
 */
export function dialog({ title, body, verb, isDangerous, submit }) {
  const problem = h("p", { class: "note danger", role: "alert", hidden: true });
  const accept = h("button", { type: "button", class: `button ${isDangerous ? "dangerous" : "primary"}` }, verb);
  const cancel = h("button", { type: "button", class: "button", autofocus: isDangerous }, t("Cancel", "取消"));
  // The first control takes the focus, unless the dialog is dangerous: Enter in a field submits the form.
  const form = h("form", "", h("h2", "", title), body, problem, h("footer", "", cancel, accept));
  /** @type {HTMLDialogElement} */
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, form);

  // Not a submit event, which a sandboxed frame may never get.
  async function send() {
    if (accept.ariaBusy || !form.reportValidity()) return;
    accept.ariaBusy = "true";
    try {
      await submit();
      element.close();
    } catch (error) {
      problem.textContent = explain(error);
      problem.hidden = false;
    }
    accept.ariaBusy = null;
  }
  accept.addEventListener("click", send);
  cancel.addEventListener("click", () => element.close());
  form.addEventListener("keydown", (event) => {
    const sends = event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement;
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    send();
  });
  document.body.append(element);
  element.showModal();
}
