// Stores what a human said in a turn, and the answer.

import { randomUUID } from 'node:crypto'
import { extract } from './extract.js'
import { isHuman, isSubagent, textOf } from './host.js'
import { clipped, isBlank } from './text.js'

/**
 * @import {Context, Session, Source} from './host.js'
 * @typedef {{session: Session, said: string[], answer: string, model?: Source, vault: boolean}} Turn
 */

const MAX_SIDE_LENGTH = 100_000
// Nobody waits for it, so it can outlast a slow start of the service.
const CAPTURE_MS = 60_000

/**
 * @param {Context} ctx
 * @param {import('./index.js').Parts} parts
 * @returns {(session: Session) => void} Files that session's open turn in the vault.
 */
export function captureTurns(ctx, parts) {
  const { config, service, failures } = parts
  /** @type {Map<string, Turn>} */
  const open = new Map()

  ctx.on('session/event', (session, event) => {
    if (event.type === 'turn/start' && config.capture) {
      open.set(session.id, { session, said: [], answer: '', vault: false })
    }
    const turn = open.get(session.id)
    if (!turn) return
    if (event.type === 'user/message' && isHuman(session, event.data)) {
      turn.said.push(textOf(event.data))
    } else if (event.type === 'assistant/message') {
      turn.answer = textOf(event.data.message) || turn.answer
      turn.model = event.data.message.source
    } else if (event.type === 'turn/end') {
      open.delete(session.id)
      // The human's words count even if the model then failed or was stopped. Half an answer does not.
      if (event.data.reason.kind !== 'completed') turn.answer = ''
      if (!turn.said.every(isBlank)) failures.inBackground(store(turn))
    }
  })

  /** @param {Turn} turn */
  async function store({ session, said, answer, model, vault }) {
    const { post, scope } = await service.connect(session.header.cwd, AbortSignal.timeout(CAPTURE_MS))
    const [user, assistant] = [said.join('\n'), answer].map((side) => clipped(side, MAX_SIDE_LENGTH))
    // The service replaces a turn that has the same `session` and `turn`. The host's turn number is not unique: it is
    // counted from the log, which two hosts can resume at once.
    /** @type {{ids: string[]}} */
    const { ids } = await post('/v1/turns', { session: session.id, turn: randomUUID(), user, assistant, scope, vault })
    if (config.extract && model && ids[0]?.endsWith('-user')) {
      await extract(ctx, parts, { id: ids[0], session, model }).catch((error) => {
        failures.warn(error, 'the LLM extracted no facts, so local grading stands')
      })
    }
  }

  return function keepInVault(session) {
    const turn = open.get(session.id)
    if (turn) turn.vault = true
    // What a subagent reads ends up in its parent's answer.
    const parent = isSubagent(session) && open.get(session.header.parentSession ?? '')
    if (parent) keepInVault(parent.session)
  }
}
