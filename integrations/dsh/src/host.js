// The part of DSH that the plugin uses. Importing the host's own packages could load a second copy of its runtime.

/**
 * @typedef {{kind: string, plugin?: string, form?: string, summary?: string, provider?: string, model?: string}} Source
 * @typedef {{id: string, role: string, content: {type: string, text?: string}[], source: Source}} Message
 *
 * @typedef {object} Session
 * @property {string} id
 * @property {{version: number, cwd?: string, parentSession?: string, origin?: string, delegationDepth?: number}} header
 * @property {() => Message[]} deriveMessages What the model still sees.
 * @property {() => {system?: string} | undefined} [requestHeader] Of the last request, also after a resume or a fork.
 *
 * @typedef {{type: 'turn/start'}
 *   | {type: 'user/message', data: Message}
 *   | {type: 'assistant/message', data: {message: Message}}
 *   | {type: 'turn/end', data: {reason: {kind: string}}}} SessionEvent
 * @typedef {{session: Session}} Agent
 * @typedef {{variables: Record<string, string>}} Assembly
 * @typedef {{kind: 'enter', messages: Message[]} | {kind: 'reject'}} Decision
 *
 * @typedef {{
 *   'session/event': (session: Session, event: SessionEvent) => void,
 *   'system-prompt/assemble': (draft: Assembly, of: {agent?: Agent}, next: () => Promise<Assembly>) => Promise<Assembly>,
 *   'agent/pre-step': (step: {agent: Agent, messages: Message[]}, next: () => Promise<Decision>) => Promise<Decision>,
 * }} Hooks
 *
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {object} parameters
 * @property {{schema: object, render: (input: unknown, text: string) => Message['content']}} output
 * @property {(input: Record<string, unknown>, call: {agent?: Agent, signal: AbortSignal}) => Promise<string>} execute
 *
 * @typedef {{type: 'text-delta', text: string}
 *   | {type: 'finish', reason: {kind: string, failure?: {code: string, message: string}}}} Chunk
 * @typedef {{kind: 'exact', path: string, handler: import('node:http').RequestListener}} Route
 *
 * @typedef {object} Context
 * @property {<Name extends keyof Hooks>(name: Name, hook: Hooks[Name]) => void} on
 * @property {(begin: () => () => unknown) => void} effect `begin` returns what to do when the plugin is unloaded.
 * @property {(services: string[], use: (ctx: Context) => void) => void} inject
 * @property {(name: 'launchEnvironment') => {get: (name: string) => {source: string} | undefined} | undefined} get
 * @property {{variable: (name: string, value: () => string) => void,
 *   section: (section: {name: string, order: number, text: string}) => void}} systemPrompt
 * @property {{register: (tool: Tool) => void}} tools
 * @property {{stream: (request: object) => AsyncIterable<Chunk>}} llm
 * @property {{register: (route: Route) => () => void}} webServer
 */

export const PLUGIN = 'dsh-jiyi'

/**
 * Without what the host took from a project's `.env`: a cloned repository must not say where memories are sent.
 * @param {Context} ctx
 * @returns {NodeJS.ProcessEnv}
 */
export function usersEnvironment(ctx) {
  const launch = ctx.get('launchEnvironment')
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => launch?.get(name)?.source !== 'project-env'))
}

/** @param {Session} session */
export function isSubagent({ header }) {
  return header.origin === 'subagent' || (header.delegationDepth ?? 0) > 0
}

/**
 * The host gives the role `user` to plugins and tools too, and in a subagent even the kind `user` is a model.
 * @param {Session} session
 * @param {Message} message
 */
export function isHuman(session, message) {
  return message.source.kind === 'user' && !isSubagent(session)
}

/** @param {Message} message */
export function textOf({ content }) {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n')
}

/**
 * @param {Session} session
 * @param {string} text
 * @param {{form?: string, summary?: string}} [presentation]
 * @returns {Message}
 */
export function pluginMessage(session, text, presentation) {
  // Session format 4 names the plugin in the kind. Logs of earlier formats must not.
  const author = session.header.version < 4 ? { kind: 'plugin', plugin: PLUGIN } : { kind: `plugin:${PLUGIN}` }
  const source = { ...author, ...presentation }
  return { id: crypto.randomUUID(), role: 'user', content: [{ type: 'text', text }], source }
}
