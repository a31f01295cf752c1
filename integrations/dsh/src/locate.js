// Finding the service of a data folder, and starting it.

import { execFile } from 'node:child_process'
import { createHmac, randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { exchange } from './http.js'

/** @typedef {{origin: string, secret: string}} Endpoint */

const GREETING_MS = 2000
// The service outlives the host, and has no business with its LLM keys.
const PASSED_ON = new RegExp(
  '^((JIYI|HF|XDG|LC|SSL_CERT)_.+|(HTTPS?|ALL|NO)_PROXY|HOME|PATH|LANG|TZ|TMPDIR' +
    '|SYSTEMROOT|USERPROFILE|(LOCAL)?APPDATA|TE?MP)$',
  'i',
)
// These are sent with each tool call. As settings of the service, they would apply to every other agent too.
const TOOL_RIGHTS = /^JIYI_TOOLS_(OPEN_VAULT|LEAVE_SPACE)$/i

/**
 * The service that the folder names, if it proves that it knows the folder's secret. Anything may have taken its port.
 * @param {string} data
 * @param {AbortSignal} signal
 * @returns {Promise<Endpoint | undefined>}
 */
export async function find(data, signal) {
  try {
    const { address, secret } = JSON.parse(readFileSync(join(data, 'service.json'), 'utf8'))
    const origin = `http://${address}`
    const challenge = randomUUID()
    const { proof } = await exchange(new URL(`/healthz?challenge=${challenge}`, origin), {
      signal: AbortSignal.any([signal, AbortSignal.timeout(GREETING_MS)]),
    })
    return proof === createHmac('sha256', secret).update(challenge).digest('hex') ? { origin, secret } : undefined
  } catch {
    signal.throwIfAborted()
    return undefined
  }
}

/**
 * Resolves once the service listens.
 * @param {import('./config.js').Config} config
 * @param {AbortSignal} signal Ends the wait, not the service.
 * @returns {Promise<void>}
 */
export function start({ binary, data, env: all }, signal) {
  const env = Object.fromEntries(Object.entries(all).filter(([name]) => PASSED_ON.test(name) && !TOOL_RIGHTS.test(name)))
  return new Promise((resolve, reject) => {
    execFile(binary, ['start', '--data', data], { env, signal, windowsHide: true }, (error, _stdout, stderr) => {
      if (!error) return resolve()
      const isMissing = error.code === 'ENOENT'
      const advice = `there is no program ${binary}; \`jiyi connect dsh\` prints the setting that names it`
      reject(new Error(isMissing ? advice : stderr.trim() || error.message))
    })
  })
}
