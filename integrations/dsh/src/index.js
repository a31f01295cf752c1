import { captureTurns } from './capture.js'
import { readConfig } from './config.js'
import { linkDashboard } from './dashboard.js'
import { Failures } from './failures.js'
import { PLUGIN, usersEnvironment } from './host.js'
import { addToPrompts } from './prompt.js'
import { Service } from './service.js'
import { registerTools } from './tools.js'

/** @typedef {{config: import('./config.js').Config, service: Service, failures: Failures}} Parts */

export const name = PLUGIN
export const inject = ['systemPrompt', 'tools', 'llm']

/**
 * @param {import('./host.js').Context} ctx
 * @param {Record<string, unknown>} [given]
 */
export function apply(ctx, given) {
  const failures = new Failures()
  ctx.effect(() => () => failures.drain())
  try {
    const config = readConfig(given, usersEnvironment(ctx))
    const service = new Service(config, failures.unloaded)
    const parts = { config, service, failures }
    addToPrompts(ctx, parts)
    registerTools(ctx, parts, captureTurns(ctx, parts))
    linkDashboard(ctx, parts)
    // Now, so that the first turn need not wait for the service to start.
    failures.inBackground(service.connect(undefined, failures.unloaded))
  } catch (error) {
    // A plugin that throws here keeps the host from booting.
    failures.warn(error)
  }
}
