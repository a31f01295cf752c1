// A DSH plugin that takes the place of the one-turn headless runner, and does what the test asks over IPC.

import { setGlobalProxyFromEnv } from 'node:http'

export const name = 'test-driver'
export const inject = ['agents', 'sessions', 'agentDefaultModel', 'compaction']

export function apply(ctx) {
  const agents = new Map()
  const agentOptions = () => {
    const { provider, model } = ctx.agentDefaultModel.currentSelection()
    return { provider, model }
  }
  const create = async (sessionId, more) => {
    agents.set(sessionId, (await ctx.agents.create({ sessionId, agentOptions: agentOptions(), ...more })).agent)
  }

  const commands = {
    create: (id, cwd) => create(id, { meta: { cwd } }),
    fork(id, parent) {
      const { events, header } = agents.get(parent).session
      return create(id, { seed: events, meta: { cwd: header.cwd, parentSession: parent, seedLength: events.length } })
    },
    async resume(id) {
      agents.set(id, (await ctx.agents.resume({ resumeSessionId: id, agentOptions: agentOptions() })).agent)
    },
    async say(id, text, source) {
      const agent = agents.get(id)
      const began = performance.now()
      agent.followup({ id: crypto.randomUUID(), role: 'user', content: [{ type: 'text', text }], source })
      await agent.whenIdle()
      const ms = performance.now() - began
      await ctx.sessions.flush(agent.session)
      return { ms, outcome: agent.session.events.findLast(({ type }) => type === 'turn/end').data.reason.kind }
    },
    compact: async (id) => Boolean(await ctx.compaction.compactNow(agents.get(id), new AbortController().signal)),
    // Replaces both the global agent and the global dispatcher of `fetch`.
    setGlobalProxy: (env) => void setGlobalProxyFromEnv(env),
    fetchStatus: (url) => fetch(url).then(({ status }) => status, () => null),
    // As another plugin would, loaded after ours.
    extendPrompt(text) {
      ctx.on('system-prompt/assemble', async (_draft, _context, next) => {
        const assembly = await next()
        return { ...assembly, sections: [...assembly.sections, { name: 'other', text }] }
      })
    },
  }

  process.on('message', async ({ command, input }) => {
    try {
      process.send({ result: await commands[command](...input) })
    } catch (error) {
      process.send({ error: error.stack })
    }
  })
  process.on('disconnect', () => ctx.get('appExit')(0))
  ctx.get('loader').await().then(() => process.send({}))
}
