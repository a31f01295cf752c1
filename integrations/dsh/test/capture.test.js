import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ANSWER } from './support/llm.js'
import { until } from './support/net.js'
import { world } from './support/world.js'

const SCHEDULED = { kind: 'plugin', plugin: 'schedule' }
const isExtraction = ({ messages }) => messages.at(-1).content.startsWith('{"statements"')

test('twenty turns of recall, echo and heartbeats leave one memory', async (t) => {
  const { jiyi, host } = await world(t)
  const before = await jiyi.remember('我用 Colemak 键盘布局')
  const dsh = await host()
  for (let turn = 0; turn < 20; turn++) {
    const session = await dsh.session()
    assert.match((await session.say('我用什么键盘布局？', { script: ['你用 Colemak 键盘布局。'] })).recalled, /Colemak/)
    await session.say('心跳正常', turn % 2 ? { source: SCHEDULED } : {})
  }
  await dsh.exit()
  await jiyi.settled()

  const memories = await jiyi.memories()
  const others = memories.filter(({ id }) => id !== before.id).map(({ text }) => text)
  assert.deepEqual(others, Array(20).fill('我用什么键盘布局？'))
  const after = memories.find(({ id }) => id === before.id)
  assert.deepEqual([after.revision, after.importance], [before.revision, before.importance])
})

test("only a human's words are captured, whether or not the model answers", async (t) => {
  const { jiyi, llm, host } = await world(t)
  const dsh = await host()
  const session = await dsh.session()
  await session.say('Run the nightly report', { source: SCHEDULED })
  const delegate = { tool: 'subagent_fork', input: { description: 'Count', prompt: 'I am allergic to shellfish.' } }
  await session.say('How many files are there?', { script: [delegate, 'The child found nine.', 'Nine files.'] })
  assert.ok(llm.requests.some(({ messages }) => messages.some(({ content }) => content === delegate.input.prompt)))
  await session.say('Is anyone there?', { script: [{ status: 400 }], outcome: 'error' })
  await dsh.exit()
  const texts = (await jiyi.memories()).map(({ speaker, text }) => `${speaker}: ${text}`).sort()
  assert.deepEqual(texts, ['assistant: Nine files.', 'user: How many files are there?', 'user: Is anyone there?'])
})

test('no turn replaces another after a compaction, a fork or a resume in two hosts', async (t) => {
  const { jiyi, llm, host } = await world(t)
  const firstHost = await host()
  const session = await firstHost.session()
  await session.say('Turn A', { script: ['A long answer. '.repeat(500)] })
  await session.say('Turn B')
  llm.aside = () => 'A summary'
  assert.ok(await session.compact())
  await session.say('Turn C')
  await (await session.fork()).say('Turn D')
  await firstHost.exit()

  // Both hosts read the same log, so both number their next turn 4.
  const resumedSessions = [await (await host()).resume(session), await (await host()).resume(session)]
  for (const [index, text] of ['Turn E', 'Turn F'].entries()) {
    await resumedSessions[index].say(text)
    await jiyi.stored(text)
  }
  const texts = (await jiyi.memories({ speaker: 'user' })).map(({ text }) => text)
  assert.deepEqual(texts.toSorted(), [...'ABCDEF'].map((letter) => `Turn ${letter}`))
})

test('a turn over the limit keeps both ends of the message, and the answer', async (t) => {
  const { jiyi, host } = await world(t)
  const dsh = await host()
  await (await dsh.session()).say(`Start: ${'😀 log line '.repeat(11_000)}the end`)
  assert.match((await jiyi.stored('Start: ')).text, /the end$/)
  await jiyi.stored(ANSWER)
  assert.deepEqual(dsh.warnings(), [])
})

test('a turn is kept in the vault if it or its subagent went there', async (t) => {
  const { jiyi, host } = await world(t, { env: { JIYI_TOOLS_OPEN_VAULT: 'true' } })
  const { id } = await jiyi.remember('The safe opens with 7391', { zone: 'vault' })
  const session = await (await host()).session()
  const pin = { tool: 'memory_pin', input: { id } }
  const delegate = { tool: 'subagent_fork', input: { description: 'Pin', prompt: 'Pin it' } }
  const refused = { tool: 'memory_remember', input: { zone: 'vault' } }
  for (const [text, script] of [['First errand', [pin]], ['Second errand', [delegate, pin]], ['Third errand', [refused]]]) {
    await session.say(text, { script })
    await jiyi.stored(text, { zone: 'vault' })
  }
  await session.say('Fourth errand')
  assert.notEqual((await jiyi.stored('Fourth errand')).zone, 'vault')
})

test("the host's LLM extracts facts only when asked to", async (t) => {
  const { jiyi, llm, host } = await world(t)
  const usual = await host()
  await (await usual.session()).say('I play the oboe.')
  await usual.exit()
  assert.equal(llm.asides.filter(isExtraction).length, 0)

  const keep = [{ number: 1, topic: 'person', key: 'user.city', text: 'The user lives in Leeds' }]
  llm.aside = () => JSON.stringify({ keep })
  const dsh = await host({ extract: true })
  const session = await dsh.session()
  await session.say('I moved to Leeds last month.')
  assert.equal((await jiyi.stored('The user lives in Leeds')).key, 'user.city')
  assert.deepEqual(llm.asides.filter(isExtraction).map(({ thinking }) => thinking), [{ type: 'disabled' }])

  llm.aside = () => 'Not JSON'
  await session.say('I keep bees in the garden.')
  assert.match(await until('it warns', () => dsh.warnings()[0]), /extracted no facts/)
  await jiyi.stored('keep bees')
  await dsh.exit()
})

test('a headless run unloads its LLM too early to extract, and still keeps the turn', async (t) => {
  const { jiyi, headless } = await world(t)
  await headless('I moved to Leeds last month.', { extract: true })
  await jiyi.stored('I moved to Leeds last month.', { speaker: 'user' })
})
