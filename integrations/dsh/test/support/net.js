import { once } from 'node:events'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'

/** Serves on loopback until the test ends. Gives `host:port`. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.after(() => server.close().closeAllConnections())
  return `127.0.0.1:${server.address().port}`
}

/** A proxy on loopback that records the target of each request in `targets`, and forwards none. */
export async function startMockProxy(t) {
  const targets = []
  const server = createServer((request, response) => {
    targets.push(request.url)
    response.writeHead(502).end()
  })
  server.on('connect', (request, socket) => {
    targets.push(request.url)
    socket.on('error', () => {}).end('HTTP/1.1 502 Bad Gateway\r\n\r\n')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  return { url: `http://127.0.0.1:${server.address().port}`, targets }
}

/** Gives the first truthy result of `check`. */
export async function until(what, check, ms = 30_000) {
  for (const giveUp = Date.now() + ms; Date.now() < giveUp; await sleep(25)) {
    const result = await check()
    if (result) return result
  }
  throw new Error(`gave up waiting until ${what}`)
}
