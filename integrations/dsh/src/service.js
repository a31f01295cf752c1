// The service's API, as one working directory sees it.

import { addAbortListener } from 'node:events'
import { exchange } from './http.js'
import { find, start } from './locate.js'

/**
 * @typedef {{text: string, ids: string[]}} Block
 *
 * @typedef {object} Connection
 * @property {string | undefined} scope
 * @property {(path: string, query?: Record<string, string | number | undefined>) => Promise<any>} get
 * @property {(path: string, body: object) => Promise<any>} post
 */

export class Service {
  #config
  #unloaded
  /** @type {Promise<void> | undefined} */
  #starting
  /** @type {Map<string, string | undefined>} */
  #scopes = new Map()

  /**
   * @param {import('./config.js').Config} config
   * @param {AbortSignal} unloaded
   */
  constructor(config, unloaded) {
    this.#config = config
    this.#unloaded = unloaded
  }

  /**
   * Looks for the service anew each time, so a restart on another port needs no recovery.
   * @param {string | undefined} cwd
   * @param {AbortSignal} deadline For this, and for every request through the connection.
   * @returns {Promise<Connection>}
   */
  async connect(cwd, deadline) {
    const signal = AbortSignal.any([deadline, this.#unloaded])
    const { data, space } = this.#config
    const endpoint = (await find(data, signal)) ?? (await this.#start(signal))
    if (!endpoint) throw new Error(`no service answers for ${data}; run \`jiyi start\``)

    /** @type {(path: string, query: object, body?: object) => Promise<any>} */
    const send = (path, query, body) => {
      const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined))
      return exchange(new URL(`${path}?${search}`, endpoint.origin), { signal, secret: endpoint.secret, body })
    }
    if (cwd && !this.#scopes.has(cwd)) this.#scopes.set(cwd, (await send('/v1/scope', { dir: cwd })).scope ?? undefined)
    return {
      scope: cwd ? this.#scopes.get(cwd) : undefined,
      get: (path, query) => send(path, { ...query, space }),
      post: (path, body) => send(path, { space }, body),
    }
  }

  /** @param {AbortSignal} signal A caller that gives up leaves the start running for the next. */
  async #start(signal) {
    if (!this.#config.start) return undefined
    signal.throwIfAborted()
    this.#starting ??= start(this.#config, this.#unloaded).finally(() => (this.#starting = undefined))
    const { promise: aborted, reject } = Promise.withResolvers()
    using _abortListener = addAbortListener(signal, () => reject(signal.reason))
    await Promise.race([this.#starting, aborted])
    return find(this.#config.data, signal)
  }
}
