import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { appendFileSync, cpSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { world } from './support/world.js'

/** A user with no plugin yet, and a checkout of it. */
async function newcomer(t) {
  const user = await world(t)
  const checkout = join(user.home, 'checkout')
  const plugin = join(checkout, 'integrations', 'dsh')
  cpSync(join(import.meta.dirname, '..'), plugin, { recursive: true })
  user.env.DSH_HOME = join(user.home, '.dsh')
  const env = { ...user.env, npm_config_update_notifier: 'false', pnpm_config_update_notifier: 'false' }
  await user.jiyi.remember('The user lives in Leeds', { key: 'user.city' })
  return {
    ...user,
    checkout,
    shell: (line) => execFileSync('bash', ['-ec', line], { cwd: checkout, env, encoding: 'utf8', stdio: 'pipe' }),
    change: () => appendFileSync(join(plugin, 'src', 'index.js'), "console.error('jiyi: upgraded')\n"),
    async assertRuns(warnings) {
      assert.deepEqual((await user.headless('Hello')).warnings(), warnings)
      assert.match(user.llm.requests.at(-1).messages[0].content, /lives in Leeds/)
    },
  }
}

test('what `jiyi connect dsh` prints installs it, upgrades it and sets it up', async (t) => {
  const { jiyi, env, shell, change, assertRuns } = await newcomer(t)
  const printed = (await jiyi.run('connect', 'dsh')).split('\n')
  const add = printed.find((line) => line.startsWith('dsh ')).replace('--profile web', '--profile headless')
  shell(add)
  await assertRuns([])
  change()
  shell(add)
  await assertRuns(['jiyi: upgraded'])

  appendFileSync(join(env.DSH_HOME, 'cordis.patch.yml'), `${printed.find((line) => line.startsWith('- '))}\n`)
  assert.ok(shell('dsh --profile headless --dump-config').includes(jiyi.data))
})

test('it installs and upgrades from a git URL', async (t) => {
  const { checkout, shell, change, assertRuns } = await newcomer(t)
  const commit = 'git add . && git -c user.name=Test -c user.email=test@example.com commit --quiet --message Change'
  const add = `dsh plugin --profile headless add 'git+file://${checkout}#path:/integrations/dsh'`
  shell(`git init --quiet && ${commit} && ${add}`)
  await assertRuns([])
  change()
  shell(`${commit} && dsh plugin --profile headless update dsh-jiyi`)
  await assertRuns(['jiyi: upgraded'])
})
