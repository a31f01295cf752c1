// What the model is given: facts in the system prompt, and recall after each message of a human.

import { Facts } from './facts.js'
import { isHuman, textOf } from './host.js'
import { clipped, isBlank, reasonOf } from './text.js'
import { outageMessages, recalledIds, recallMessages } from './window.js'

/**
 * @import {Context, Session} from './host.js'
 * @import {Block} from './service.js'
 */

const MAX_QUERY_LENGTH = 4000
const MAX_EXCLUDED_IDS = 9000

/**
 * @param {Context} ctx
 * @param {import('./index.js').Parts} parts
 */
export function addToPrompts(ctx, { config, service, failures }) {
  const facts = new Facts(config.factsBudget)
  /** @type {WeakSet<Session>} */
  const hasFacts = new WeakSet()
  /** @type {WeakMap<Session, number>} How long facts took, which recall has that much less of. */
  const spent = new WeakMap()

  // The host expands `{{…}}` in a section's text, and fails the turn on a name it lacks. A variable's value is literal.
  ctx.systemPrompt.variable('jiyi_facts', () => '')
  ctx.systemPrompt.section({ name: 'jiyi:facts', order: 9500, text: '{{jiyi_facts}}' })

  ctx.on('session/event', (session, { type }) => {
    if (type === 'turn/start') hasFacts.delete(session)
  })

  ctx.on('system-prompt/assemble', async (_draft, { agent }, next) => {
    const assembly = await next()
    if (!agent) return assembly
    const { session } = agent
    if (!hasFacts.has(session)) {
      hasFacts.add(session)
      const began = performance.now()
      await facts
        .refresh(session, () => service.connect(session.header.cwd, AbortSignal.timeout(config.deadlineMs)))
        .catch((error) => failures.warn(error))
      spent.set(session, performance.now() - began)
    }
    assembly.variables.jiyi_facts = facts.of(session).text
    return assembly
  })

  ctx.on('agent/pre-step', async ({ agent: { session }, messages }, next) => {
    const decision = await next()
    const timeLeft = Math.max(0, Math.floor(config.deadlineMs - (spent.get(session) ?? 0)))
    spent.delete(session)
    const said = messages.filter((message) => isHuman(session, message)).map(textOf).join('\n')
    if (decision.kind !== 'enter' || isBlank(said)) return decision

    /** @type {Block[]} */
    const blocks = []
    const notices = await recall(session, clipped(said, MAX_QUERY_LENGTH), AbortSignal.timeout(timeLeft), blocks).then(
      () => [],
      (error) => {
        failures.warn(error)
        return outageMessages(session, reasonOf(error))
      },
    )
    return { ...decision, messages: [...decision.messages, ...recallMessages(session, blocks), ...notices] }
  })

  /**
   * @param {Session} session
   * @param {string} query
   * @param {AbortSignal} deadline
   * @param {Block[]} blocks Filled as they come: a promise is brought up only once, so a later failure must not lose it.
   */
  async function recall(session, query, deadline, blocks) {
    const { post, scope } = await service.connect(session.header.cwd, deadline)
    const seen = [...recalledIds(session), ...facts.of(session).ids].slice(-MAX_EXCLUDED_IDS)
    /** @type {(path: string, budget: number, more: object) => Promise<void>} */
    const add = async (path, budget, more) => {
      const exclude = [...seen, ...blocks.flatMap((block) => block.ids)]
      if (budget > 0) blocks.push(await post(path, { query, scope, exclude, budget, ...more }))
    }
    await add('/v1/ledger/digest', config.peopleBudget, { remind: true })
    await add('/v1/context', config.contextBudget, { session: session.id })
  }
}
