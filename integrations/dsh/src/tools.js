// The service's tools. Their list ships with the plugin: it is part of every prompt, whether the service is up or not.

import tools from '../tools.json' with { type: 'json' }
import { reasonOf } from './text.js'

/** @import {Context, Session} from './host.js' */

// Consolidating or verifying a large store takes a while.
const TOOL_MS = 120_000

/**
 * @param {Context} ctx
 * @param {import('./index.js').Parts} parts
 * @param {(session: Session) => void} keepInVault
 */
export function registerTools(ctx, { config, service }, keepInVault) {
  for (const { name, description, inputSchema } of tools) {
    ctx.tools.register({
      name,
      description,
      parameters: inputSchema,
      output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
      async execute(input, { agent, signal }) {
        const session = agent?.session
        // The user's message holds the secret even if this call fails.
        if (session && input?.zone === 'vault') keepInVault(session)
        try {
          const deadline = AbortSignal.any([signal, AbortSignal.timeout(TOOL_MS)])
          const { post, scope } = await service.connect(session?.header.cwd, deadline)
          const { text, vault } = await post('/v1/tools', { name, arguments: input, scope, ...config.toolRights })
          if (session && vault) keepInVault(session)
          return text
        } catch (error) {
          throw new Error(reasonOf(error), { cause: error })
        }
      },
    })
  }
}
