import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import { createSocket } from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { snapshot } from 'forkmark';
import { internal, scopeOf } from '../../dist/snapshot/run/internals.js';
import { canCloneRuntime, outputsPerTest } from './support.mjs';

const { run } = snapshot;

async function assertDiffers(draw) {
  await draw();
  const drawn = [await run(draw), await run(draw), await run(() => run(draw)), await draw()];
  assert.equal(new Set(drawn).size, drawn.length, `${drawn}`);
}

(canCloneRuntime ? describe : describe.skip)('random numbers in a run', () => {
  const outputOf = outputsPerTest();
  const { random } = Math;
  const randomOfOldContext = runInNewContext('Math.random');

  for (const [source, draw] of Object.entries({
    'a kept Math.random': () => random(),
    'Math.random, past its cache': () => Array.from({ length: 200 }, random).at(-1),
    "an older context's Math.random": () => randomOfOldContext(),
    "a new context's Math.random": () => runInNewContext('Math.random()'),
    randomInt: () => crypto.randomInt(2 ** 47),
    'randomInt with a callback': () => promisify(crypto.randomInt)(2 ** 47),
    randomUUID: () => crypto.randomUUID(),
    'the global randomUUID': () => globalThis.crypto.randomUUID(),
    randomBytes: () => crypto.randomBytes(8).toString('hex'),
  })) {
    it(`differ from the parent's and another clone's: ${source}`, () => assertDiffers(draw));
  }

  it("differ for a WebSocket's masks", () => {
    const bundle = scopeOf(internal('internal/deps/undici/undici').Headers);
    const { WebsocketFrameSend } = bundle.require_frame();
    const frame = () => new WebsocketFrameSend(Buffer.alloc(0)).createFrame(1).toString('hex');
    return assertDiffers(() => frame() + frame());
  });

  it('differ for the ids of DNS queries, which go to the same server', async () => {
    const server = createSocket('udp4').bind(0, '127.0.0.1');
    await once(server, 'listening');
    const ids = [];
    server.on('message', (query, { address, port }) => {
      ids.push(query.toString('hex', 0, 2));
      query.writeUInt16BE(0x8183, 2); // An answer: there is no such name.
      server.send(query, port, address);
    });
    const servers = dns.getServers();
    dns.setServers([`127.0.0.1:${server.address().port}`]);
    const query = () => assert.rejects(promisify(dns.resolve4)('a.invalid'), { code: 'ENOTFOUND' });
    const threeQueries = () => query().then(query).then(query);
    try {
      await threeQueries();
      const drawn = [];
      for (const draw of [() => run(threeQueries), () => run(threeQueries), threeQueries]) {
        ids.length = 0;
        await draw();
        drawn.push(ids.join());
      }
      assert.equal(new Set(drawn).size, 3, drawn.join(' '));
    } finally {
      dns.setServers(servers);
      server.close();
    }
  });

  it('come from a mock that is in place, which sees no other call', async () => {
    const output = await outputOf(`
      const crypto = require('crypto');
      let calls = 0;
      Math.random = crypto.randomInt = crypto.randomUUID = crypto.randomFillSync = () => ++calls;
      snapshot.run(() => [Math.random(), crypto.randomInt(9), crypto.randomUUID()]).then(console.log);`);
    assert.equal(output, '[ 1, 2, 3 ]\n');
  });

  it('follow --random-seed', async () => {
    const source =
      'snapshot.run(Math.random).then((there) => console.log(there === Math.random()))';
    assert.equal(await outputOf(source, { flags: ['--random-seed=7'] }), 'true\n');
  });
});
