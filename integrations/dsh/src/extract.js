// Asks the host's LLM what to keep of a stored turn. The service writes the prompt, from masked text, and checks the answer.

import { pluginMessage } from './host.js'

/** @import {Context, Session, Source} from './host.js' */

const EXTRACT_MS = 60_000
const MAX_TOKENS = 2000

/**
 * @param {Context} ctx
 * @param {import('./index.js').Parts} parts
 * @param {{id: string, session: Session, model: Source}} turn
 */
export async function extract(ctx, { service, failures }, { id, session, model: { provider, model } }) {
  const signal = AbortSignal.any([AbortSignal.timeout(EXTRACT_MS), failures.unloaded])
  const path = `/v1/turns/${id}/judge`
  const { system, user } = await (await service.connect(undefined, signal)).get(path)
  if (!user) return

  const request = { provider, model, system, messages: [pluginMessage(session, user)], maxTokens: MAX_TOKENS, signal }
  // Left alone, the host thinks at length. Not every model can be told not to.
  let reply = await ask(ctx, { ...request, reasoningEffort: 'off' })
  if (reply.failure?.code === 'UNSUPPORTED_REASONING_EFFORT') reply = await ask(ctx, request)
  if (reply.failure) throw new Error(reply.failure.message)
  await (await service.connect(undefined, signal)).post(path, { answer: reply.answer })
}

/**
 * @param {Context} ctx
 * @param {object} request
 */
async function ask(ctx, request) {
  let answer = ''
  let failure
  for await (const chunk of ctx.llm.stream(request)) {
    if (chunk.type === 'text-delta') answer += chunk.text
    if (chunk.type === 'finish') failure = chunk.reason.failure
  }
  return { answer, failure }
}
