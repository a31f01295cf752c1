// Rewrites tools.json from a jiyi binary: node scripts/update-tools.js PATH_OF_JIYI

import { execFileSync } from 'node:child_process'
import { mkdtempDisposableSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const [binary = 'jiyi'] = process.argv.slice(2)
using dataDirectory = mkdtempDisposableSync(join(tmpdir(), 'jiyi-tools-'))
// None of the caller's settings, since some change the list.
const env = { PATH: process.env.PATH, JIYI_DATA: dataDirectory.path, JIYI_MODEL: 'none', JIYI_PORT: '0' }
/** @param {string} command */
const jiyi = (command) => execFileSync(binary, [command], { env, encoding: 'utf8' }).trim()

const origin = jiyi('start')
try {
  const response = await fetch(`${origin}/v1/tools`, { headers: { authorization: `Bearer ${jiyi('token')}` } })
  const { tools } = await response.json()
  writeFileSync(new URL('../tools.json', import.meta.url), `${JSON.stringify(tools, null, 2)}\n`)
} finally {
  jiyi('stop')
}
