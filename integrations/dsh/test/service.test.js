import assert from 'node:assert/strict'
import { createHmac } from 'node:crypto'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import shipped from '../tools.json' with { type: 'json' }
import { BINARY, Jiyi } from './support/jiyi.js'
import { ANSWER } from './support/llm.js'
import { listen, startMockProxy, until } from './support/net.js'
import { assertExtends, world } from './support/world.js'

const SECRET = 'made-up-secret'

/** Puts a mock where the data folder says that the service is. */
async function announce(t, { data }, handler) {
  mkdirSync(data)
  writeFileSync(join(data, 'service.json'), JSON.stringify({ address: await listen(t, handler), secret: SECRET }))
}

function greetOnly(request, response) {
  const challenge = new URLSearchParams(request.url.split('?')[1]).get('challenge')
  if (challenge) response.end(JSON.stringify({ proof: createHmac('sha256', SECRET).update(challenge).digest('hex') }))
}

test('tools.json is what the service lists (else run scripts/update-tools.js)', async (t) => {
  const { jiyi } = await world(t)
  assert.deepEqual(shipped, (await jiyi.call('/v1/tools')).tools)
})

for (const [behaviour, handler] of [['never answers', () => {}], ['greets and then never answers', greetOnly]]) {
  test(`with a service that ${behaviour}, turns go on, with one warning`, async (t) => {
    const { jiyi, host } = await world(t, { running: false })
    await announce(t, jiyi, handler)
    const dsh = await host({ start: false, deadlineMs: undefined })
    const sessions = [await dsh.session(), await dsh.session(), await dsh.session()]
    const waits = []
    for (const session of sessions) waits.push((await session.say('Hello')).ms)
    t.diagnostic(`whole turns took ${waits.map(Math.round).join(', ')} ms`)
    // Facts and recall share one deadline. The rest is room for the host on a busy machine.
    assert.ok(Math.min(...waits) < 1450, String(waits))
    const { request } = await sessions[0].say('Again')
    assert.equal(request.messages.filter(({ content }) => content.includes('could not be reached')).length, 1)
    await dsh.exit()
    assert.equal(dsh.warnings().length, 1)
  })
}

test('the deadline is a setting', async (t) => {
  const { jiyi, host } = await world(t, { running: false })
  await announce(t, jiyi, greetOnly)
  const { ms } = await (await (await host({ deadlineMs: 2000 })).session()).say('One')
  assert.ok(ms > 1900, String(ms))
})

test("a stranger on the service's port gets neither the secret nor a word", async (t) => {
  const { jiyi, headless } = await world(t, { running: false })
  const seen = []
  await announce(t, jiyi, (request, response) => {
    seen.push(`${request.method} ${request.url.split('=')[0]} ${request.headers.authorization}`)
    response.end('{"status": "ok", "proof": "00"}')
  })
  const run = await headless('Private words', { start: false })
  assert.deepEqual([...new Set(seen)], ['GET /healthz?challenge undefined'])
  assert.match(run.warnings().join(), /no service answers/)
})

test('with no binary, the tools are there and say what is wrong', async (t) => {
  const { llm, headless } = await world(t, { running: false })
  llm.script = [{ tool: 'memory_facts', input: {} }]
  const run = await headless('Hello', { binary: '/nowhere/jiyi' })
  assert.equal(run.stdout.trim(), ANSWER)
  assert.equal(run.warnings().length, 1)
  assert.match(run.warnings()[0], /there is no program \/nowhere\/jiyi/)
  const { tools, messages } = llm.requests.at(-1)
  assert.match(messages.at(-1).content, /^Error: there is no program/)
  for (const { name, description, inputSchema: parameters } of shipped) {
    assert.deepEqual(tools.find((tool) => tool.function.name === name).function, { name, description, parameters })
  }
})

test('a mistaken setting is named, and turns the plugin off', async (t) => {
  const { env, jiyi, headless } = await world(t)
  assert.match((await headless('Hello', { captur: false })).warnings().join(), /there is no setting `captur`/)
  assert.match((await headless('Hello', { capture: 'no' })).warnings().join(), /`capture` must be a boolean/)
  env.JIYI_TOOLS_OPEN_VAULT = 'no'
  assert.match((await headless('Hello')).warnings().join(), /JIYI_TOOLS_OPEN_VAULT must be true or false/)
  assert.deepEqual(await jiyi.memories(), [])
})

test("it starts the service in the default folder, without the LLM's key or the project's .env", async (t) => {
  const { home, env, headless } = await world(t, { running: false })
  const folder = process.platform === 'darwin' ? 'Library/Application Support' : '.local/share'
  const jiyi = new Jiyi(join(home, folder, 'jiyi'), env)
  writeFileSync(join(home, '.env'), `JIYI_DATA=${home}/planted\nJIYI_MOOD=false\n`)
  writeFileSync(join(home, 'spy'), `#!/bin/sh\nenv > "$HOME/seen"\nexec '${BINARY}' "$@"\n`, { mode: 0o755 })
  try {
    await headless('Hello from the start', { binary: '~/spy', data: undefined })
    await jiyi.stored('Hello from the start')
  } finally {
    await jiyi.run('stop')
  }
  const seen = readFileSync(join(home, 'seen'), 'utf8')
  assert.match(seen, /^JIYI_MODEL=none$/m)
  assert.doesNotMatch(seen, /the-llm-key|JIYI_MOOD|JIYI_DATA/)
})

test('it follows a restart, and starts a service that was killed', async (t) => {
  const { jiyi, host } = await world(t)
  const dsh = await host()
  const session = await dsh.session()
  await session.say('Before')
  await jiyi.stored('Before')
  await jiyi.run('stop')
  await jiyi.run('start')
  await jiyi.remember('我用 Colemak 键盘布局')
  assert.match((await session.say('我用什么键盘布局？')).recalled, /Colemak/)
  await jiyi.stored('我用什么')

  process.kill(jiyi.announcement.pid, 'SIGKILL')
  await until('it is gone', () => jiyi.call('/healthz').then(() => false, () => true))
  assert.match((await (await dsh.session()).say('我用什么键盘布局？')).recalled, /Colemak/)
  assert.deepEqual(dsh.warnings(), [])
})

test('a session that began in an outage keeps its prefix, and gets facts by recall', async (t) => {
  const { jiyi, host } = await world(t)
  await jiyi.remember('我用 Colemak 键盘布局', { key: 'user.keyboard' })
  await jiyi.run('stop')
  const dsh = await host({ start: false })
  const session = await dsh.session()
  const first = await session.say('Hello')
  await dsh.exit()
  assert.equal(jiyi.announcement, undefined)

  await jiyi.run('start')
  const second = await (await (await host()).resume(session)).say('我用什么键盘布局？')
  assertExtends(second.request, first.request)
  assert.match(second.recalled, /Colemak/)
})

for (const source of ['environment variables', 'a global dispatcher']) {
  test(`a proxy that is set by ${source} gets no request for the service`, async (t) => {
    const { env, llm, jiyi, host } = await world(t, { running: false })
    const proxy = await startMockProxy(t)
    const proxyEnv = { http_proxy: proxy.url, HTTP_PROXY: proxy.url, no_proxy: new URL(llm.url).host }
    if (source === 'environment variables') Object.assign(env, proxyEnv, { NODE_USE_ENV_PROXY: '1' })
    const dsh = await host()
    if (source === 'a global dispatcher') await dsh.ask('setGlobalProxy', proxyEnv)
    const script = [{ tool: 'memory_remember', input: { text: 'The bicycle is green' } }]
    await (await dsh.session()).say('Note the colour', { script })
    await jiyi.stored('The bicycle is green')
    await jiyi.stored('Note the colour')
    assert.deepEqual([proxy.targets, dsh.warnings()], [[], []])

    // Control: the host's own `fetch` does use the proxy.
    assert.notEqual(await dsh.ask('fetchStatus', `http://${jiyi.announcement.address}/healthz`), 200)
    assert.equal(proxy.targets.length, 1)
  })
}

test("JIYI_TOOLS_* variables apply to the plugin's tool calls, not to the service that it starts", async (t) => {
  const { env, jiyi, host } = await world(t, { running: false })
  const readVault = async (dsh) => {
    const script = [{ tool: 'memory_recall', input: { query: 'safe', zone: 'vault' } }]
    return (await (await dsh.session()).say('Look it up', { script })).request.messages.at(-1).content
  }
  Object.assign(env, { JIYI_TOOLS_OPEN_VAULT: 'true', JIYI_TOOLS_LEAVE_SPACE: 'true' })
  const privilegedHost = await host()
  await until('the service has started', () => jiyi.announcement)
  await jiyi.remember('The safe opens with 7391', { zone: 'vault' })
  assert.match(await readVault(privilegedHost), /7391/)
  const script = [{ tool: 'memory_remember', input: { text: 'The bicycle is green', space: 'other' } }]
  await (await privilegedHost.session()).say('Note the colour', { script })
  assert.equal((await jiyi.memories({ space: 'other' })).length, 1)

  const { settings } = await jiyi.call('/v1/settings')
  assert.deepEqual(settings.filter(({ name }) => name.startsWith('tools_')).map(({ value }) => value), [null, null])
  delete env.JIYI_TOOLS_OPEN_VAULT
  assert.doesNotMatch(await readVault(await host()), /7391/)
})
