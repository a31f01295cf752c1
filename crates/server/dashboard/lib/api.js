// The service's public API. A reply's type is given where it is asked for.

import { place } from "./place.js";
import { store, stored } from "./storage.js";

/** `change`: memories were written. `redraw`: the whole page is out of date. */
export const events = new EventTarget();

/** @param {"change" | "redraw"} name */
export const announce = (name) => events.dispatchEvent(new Event(name));

/** @param {AbortSignal} signal @param {() => unknown} listener */
export const onChange = (signal, listener) => events.addEventListener("change", () => listener(), { signal });

export class ApiError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {string} url @param {string} method @param {unknown} body @param {string | null} token */
async function send(url, method, body, token) {
  const headers = new Headers();
  if (token) headers.set("authorization", `Bearer ${token}`);
  if (body) headers.set("content-type", "application/json");
  const init = { method, headers, body: body ? JSON.stringify(body) : null };
  // No reply may be left in the browser's cache: it could hold the vault's text.
  const reply = await fetch(url, { ...init, cache: "no-store" }).catch((error) => {
    throw new ApiError("unreachable", error.message);
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && token && token === stored("token")) {
    store("token", null);
    announce("redraw");
  }
  const { error } = await reply.json().catch(() => ({}));
  throw new ApiError(error?.code ?? "unknown", error?.message ?? `HTTP ${reply.status}`);
}

export const isSignedIn = () => Boolean(stored("token"));

/** @param {string} code */
export async function signIn(code) {
  store("token", (await (await send("/sign-in", "POST", { code }, null)).json()).token);
}

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** The API of one space. An undo holds on to it, as the page may have moved to another by then. */
export function client(space = place.space) {
  /** @param {string} method @param {string} path @param {unknown} [body] @param {Query} [query] */
  const request = (method, path, body, query = {}) => {
    const params = new URLSearchParams({ space });
    for (const [name, value] of Object.entries(query)) if (value) params.set(name, String(value));
    return send(`/v1${path}?${params}`, method, body, stored("token"));
  };
  return {
    /** @param {string} path @param {Query} [query] */
    get: async (path, query) => (await request("GET", path, null, query)).json(),
    /** @param {string} path @param {object} [body] */
    post: async (path, body) => (await request("POST", path, body)).json(),
    /** @param {string} path @param {object} body */
    patch: async (path, body) => (await request("PATCH", path, body)).json(),
    /** @param {string} path @param {Query} [query] */
    delete: async (path, query) => (await request("DELETE", path, null, query)).json(),
    /** @param {string} path */
    download: async (path) => (await request("GET", path)).blob(),
  };
}

/** @param {string} id */
export const memoryPath = (id) => `/memories/${encodeURIComponent(id)}`;
