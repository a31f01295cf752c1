import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { delimiter, join } from 'node:path'
import { test } from 'node:test'
import { until } from './support/net.js'
import { WORK, world } from './support/world.js'

const CHROMIUM = process.env.CHROMIUM || process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find(existsSync)

async function web(t, config) {
  const user = await world(t)
  const run = user.launch('web', ['--no-open', '--port', '0'], { config })
  const url = await until('DSH listens', () => /http:\/\/127\.0\.0\.1:\d+/.exec(run.stdout)?.[0])

  /** What the host's own page sends. */
  async function call(method, payload) {
    const body = JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload })
    const headers = { 'content-type': 'application/json' }
    const { result } = await (await fetch(`${url}/api/${method}`, { method: 'POST', headers, body })).json()
    assert.ok(result.ok, JSON.stringify(result))
    return result.value
  }
  return { ...user, url, call, dashboard: `http://${user.jiyi.announcement.address}/` }
}

test('a turn in the web host has facts, recall and tools, and is captured', async (t) => {
  const { jiyi, llm, home, call } = await web(t)
  await jiyi.remember('The user lives in Leeds', { key: 'user.city' })
  await jiyi.remember('我用 Colemak 键盘布局')
  llm.script = [{ tool: 'memory_remember', input: { text: 'The user types fast' } }]
  const { sessionId } = await call('session.create', { cwd: home })
  await call('session.prompt', { sessionId, mode: 'queue', content: [{ type: 'text', text: '我用什么键盘布局？' }] })
  assert.equal((await jiyi.stored('我用什么键盘布局？')).session, sessionId)
  await jiyi.stored('types fast')
  const [system, ...rest] = llm.requests[0].messages
  assert.match(system.content, /lives in Leeds/)
  assert.match(JSON.stringify(rest), /Colemak/)
})

test('under the preset that drops the facts block, facts come by recall', async (t) => {
  const { jiyi, llm, home, call } = await web(t)
  await jiyi.remember('我用 Colemak 键盘布局', { key: 'user.keyboard' })
  const { sessionId } = await call('session.create', { cwd: home, agentPreset: 'minimal' })
  for (const text of ['Good morning', '我用什么键盘布局？']) {
    await call('session.prompt', { sessionId, mode: 'queue', content: [{ type: 'text', text }] })
    await jiyi.stored(text)
  }
  const { messages } = llm.requests.at(-1)
  assert.doesNotMatch(messages[0].content, /Colemak/)
  assert.match(messages.at(-1).content, /Colemak/)
})

test("the host's open route gives the dashboard's address and nothing else", async (t) => {
  const { jiyi, url, dashboard } = await web(t, { space: 'work' })
  const redirect = await fetch(`${url}/jiyi?next=/v1/memories`, { redirect: 'manual' })
  assert.deepEqual([redirect.status, await redirect.text()], [302, ''])
  assert.equal(redirect.headers.get('location'), `${dashboard}#space=work`)
  assert.doesNotMatch(await (await fetch(`${url}/jiyi/v1/status`)).text(), /"memories"/)

  await jiyi.run('stop')
  const away = await fetch(`${url}/jiyi`)
  assert.equal(away.status, 503)
  assert.match(await away.text(), /jiyi open/)
})

test('the sidebar and the settings lead to the dashboard', { skip: !CHROMIUM && 'no Chromium on PATH' }, async (t) => {
  const { url, dashboard } = await web(t)
  const { chromium } = createRequire(join(WORK, 'tools', 'package.json'))('playwright-core')
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: ['--disable-quic'] })
  t.after(() => browser.close())
  const page = await browser.newPage({ locale: 'en-US' })
  await page.goto(url)
  await page.getByRole('button', { name: 'Continue' }).click()

  const [tab] = await Promise.all([page.context().waitForEvent('page'), page.getByRole('link', { name: 'Memory' }).click()])
  await tab.waitForURL(`${dashboard}**`)
  await page.getByRole('button', { name: 'Settings' }).click()
  await page.getByRole('button', { name: 'Memory' }).click()
  const frame = await until('it is framed', () => page.frames().find((found) => found.url().startsWith(dashboard)))
  await frame.getByText('jiyi open').first().waitFor()
})
