// One user's machine: a home folder, a data folder, a scripted LLM, and the real DSH with the packed plugin.

import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { BINARY, Jiyi } from './jiyi.js'
import { scriptedLlm } from './llm.js'

export const WORK = process.env.JIYI_DSH_WORK
assert.ok(WORK, 'run the tests through test/run')

const OFFLINE = ['web-search-deepseek', 'tool-web'].map((id) => ({ id, disabled: true }))
const DRIVEN = [
  ...['headless-runner', 'headless-startup'].map((id) => ({ id, disabled: true })),
  { insert: [{ id: 'test-driver', name: join(import.meta.dirname, 'driver.js') }] },
]

export async function world(t, { running = true, env: more } = {}) {
  const { path: home, remove: removeHome } = mkdtempDisposableSync(join(tmpdir(), 'jiyi-dsh-'))
  const llm = await scriptedLlm(t)
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    DSH_HOME: join(WORK, 'home'),
    DSH_TELEMETRY_DISABLED: '1',
    DSH_TELEMETRY_MODE: 'DISABLED',
    DEEPSEEK_API_KEY: 'the-llm-key',
    DEEPSEEK_BASE_URL: llm.url,
    JIYI_MODEL: 'none',
    JIYI_PORT: '0',
    ...more,
  }
  const jiyi = new Jiyi(join(home, 'data'), env)
  const children = []
  t.after(async () => {
    for (const { child, closed } of children) await (child.kill('SIGKILL'), closed)
    // It fails if none is running.
    await jiyi.run('stop').catch(() => {})
    removeHome()
  })
  if (running) await jiyi.run('start')

  /** Runs `dsh --profile PROFILE WORDS`, with `config` for the plugin and more patch `rows`. */
  function launch(profile, words, { config, rows = [], ipc } = {}) {
    const patch = join(home, `patch-${children.length}.yml`)
    // A busy machine must not look like an outage.
    const row = { id: 'jiyi', config: { binary: BINARY, data: jiyi.data, deadlineMs: 20_000, ...config } }
    writeFileSync(patch, JSON.stringify([...OFFLINE, row, ...rows]))
    const stdio = ['ignore', 'pipe', 'pipe', ...(ipc ? ['ipc'] : [])]
    const child = spawn('dsh', ['--profile', profile, '--patch', patch, ...words], { cwd: home, env, stdio })
    const ends = [once(child, 'exit'), once(child.stdout, 'end'), once(child.stderr, 'end')]
    const run = { child, stdout: '', stderr: '', closed: Promise.all(ends).then(([[code]]) => code) }
    for (const stream of ['stdout', 'stderr']) child[stream].setEncoding('utf8').on('data', (text) => (run[stream] += text))
    run.warnings = () => run.stderr.split('\n').filter((line) => line.startsWith('jiyi: '))
    children.push(run)
    return run
  }

  /** One turn of the stock headless profile, to its exit. */
  async function headless(text, config) {
    const run = launch('headless', [text], { config })
    assert.equal(await run.closed, 0, run.stderr)
    return run
  }

  /** A host that stays up for many turns and sessions. */
  async function host(config, rows = []) {
    const run = launch('headless', [], { config, rows: [...DRIVEN, ...rows], ipc: true })
    const reply = async () => {
      const ended = run.closed.then(() => [{ error: `DSH ended: ${run.stderr}` }])
      const [{ result, error }] = await Promise.race([once(run.child, 'message'), ended])
      assert.ifError(error)
      return result
    }
    const ask = (command, ...input) => (run.child.send({ command, input }), reply())
    await reply()

    async function open(command, id, ...input) {
      await ask(command, id, ...input)
      return {
        id,
        fork: () => open('fork', crypto.randomUUID(), id),
        compact: () => ask('compact', id),
        /** Gives the turn's last `request`, and what the plugin `recalled` for it. */
        async say(text, { script = [], source = { kind: 'user' }, outcome = 'completed' } = {}) {
          llm.script = [...script]
          const turn = await ask('say', id, text, source)
          assert.equal(turn.outcome, outcome, run.stderr)
          const request = llm.requests.at(-1)
          const after = request.messages.slice(request.messages.findLastIndex(({ content }) => content === text) + 1)
          const recalled = after.find(({ role, content }) => role === 'user' && content.startsWith('<remembered'))
          return { ms: turn.ms, request, system: request.messages[0].content, recalled: recalled?.content ?? '' }
        },
      }
    }
    return {
      ask,
      warnings: run.warnings,
      session: (cwd = home) => open('create', crypto.randomUUID(), cwd),
      resume: (session) => open('resume', session.id),
      async exit() {
        run.child.disconnect()
        assert.equal(await run.closed, 0, run.stderr)
      },
    }
  }

  /** A git repository whose scope is `example.com/team/NAME`. */
  function repository(name) {
    const folder = join(home, name)
    mkdirSync(folder)
    for (const words of [['init', '--quiet'], ['remote', 'add', 'origin', `https://example.com/team/${name}.git`]]) {
      execFileSync('git', words, { cwd: folder, env })
    }
    return folder
  }

  return { home, env, llm, jiyi, launch, headless, host, repository }
}

/** What a provider's cache needs: the same tools, and the earlier messages byte for byte at the start. */
export function assertExtends(later, earlier) {
  assert.equal(JSON.stringify(later.tools), JSON.stringify(earlier.tools))
  assert.equal(JSON.stringify(later.messages.slice(0, earlier.messages.length)), JSON.stringify(earlier.messages))
}
