import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/**
 * @typedef {{open_vault?: boolean, leave_space?: boolean}} ToolRights An absent right defaults to the service's setting.
 * @typedef {ReturnType<typeof defaults> & {env: NodeJS.ProcessEnv, toolRights: ToolRights}} Config
 */

const MAX_NUMBER = 100_000

/** @param {NodeJS.ProcessEnv} env */
function defaults(env) {
  return {
    binary: 'jiyi',
    data: env.JIYI_DATA || join(localDataFolder(env), 'jiyi'),
    space: env.JIYI_SPACE || 'default',
    start: true,
    capture: true,
    extract: false,
    factsBudget: 1600,
    contextBudget: 1200,
    peopleBudget: 600,
    deadlineMs: 750,
  }
}

/** @param {NodeJS.ProcessEnv} env */
function localDataFolder(env) {
  if (process.platform === 'win32') return env.LOCALAPPDATA || join(homedir(), 'AppData', 'Local')
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support')
  const chosen = env.XDG_DATA_HOME
  return chosen?.startsWith('/') ? chosen : join(homedir(), '.local', 'share')
}

/**
 * Throws on a mistake: going on with a default could capture what was meant to be left out, or use another's space.
 * @param {Record<string, unknown> | null | undefined} given
 * @param {NodeJS.ProcessEnv} env
 * @returns {Config}
 */
export function readConfig(given, env) {
  const usual = defaults(env)
  const types = new Map(Object.entries(usual).map(([key, value]) => [key, typeof value]))
  for (const [key, value] of Object.entries(given ?? {})) {
    const type = types.get(key)
    if (!type) throw new Error(`there is no setting \`${key}\`; there are ${[...types.keys()].join(', ')}`)
    if (typeof value !== type || value === '') throw new Error(`\`${key}\` must be a ${type}`)
    if (typeof value === 'number' && !(Number.isInteger(value) && value >= 0 && value <= MAX_NUMBER)) {
      throw new Error(`\`${key}\` must be a whole number from 0 to ${MAX_NUMBER}`)
    }
  }
  const config = { ...usual, ...given }
  const toolRights = {
    open_vault: readBoolean(env, 'JIYI_TOOLS_OPEN_VAULT'),
    leave_space: readBoolean(env, 'JIYI_TOOLS_LEAVE_SPACE'),
  }
  return { ...config, env, toolRights, binary: withHome(config.binary), data: resolve(withHome(config.data)) }
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @param {string} name
 */
function readBoolean(env, name) {
  const value = env[name]
  if (!value) return undefined
  if (value !== 'true' && value !== 'false') throw new Error(`${name} must be true or false, not \`${value}\``)
  return value === 'true'
}

/** @param {string} path */
function withHome(path) {
  return path.replace(/^~(?=[/\\])/, homedir)
}
