import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import * as fs from 'node:fs';
import http from 'node:http';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { gunzipSync, gzip } from 'node:zlib';
import { snapshot } from 'forkmark';
import { assertSocketsClose, canCloneRuntime, folderPerTest, until } from './support.mjs';

const { run } = snapshot;
const refuses = (fn, message) => assert.rejects(run(fn), { code: 'ERR_RUN_UNSUPPORTED', message });

async function listening(server, ...address) {
  await once(server.listen(...address), 'listening');
  return server;
}

(canCloneRuntime ? describe : describe.skip)("what a run's clone inherits", () => {
  const folder = folderPerTest();

  it("fires none of the parent's timers, unless the function sets one again", async () => {
    let fired = 0;
    let immediate;
    const spin = () => {
      fired++;
      immediate = setImmediate(spin);
    };
    spin();
    const interval = setInterval(() => fired++, 1);
    const step = (by) => {
      fired += by;
    };
    const debounce = setTimeout(step, 5, 1000);
    const counts = await run(async () => {
      const before = fired;
      await sleep(20);
      const quiet = fired - before;
      debounce.refresh();
      await sleep(20);
      return [quiet, fired - before];
    }).finally(() => {
      clearInterval(interval);
      clearImmediate(immediate);
    });
    assert.deepEqual(counts, [0, 1000]);
  });

  it("completes none of the parent's I/O", async () => {
    let reads = 0;
    let reading = true;
    const reader = (async () => {
      for (; reading; reads++) await fs.promises.stat(folder());
    })();
    const added = await run(async () => {
      const before = reads;
      for (let i = 0; i < 5; i++) await fs.promises.stat(folder());
      return reads - before;
    }).finally(() => {
      reading = false;
    });
    await reader;
    assert.equal(added, 0);
  });

  it('can do I/O of its own', async () => {
    const seen = await run(async () => {
      const server = await listening(
        createServer((socket) => socket.end('served')),
        0,
        '127.0.0.1',
      );
      return [
        await text(connect(server.address().port, '127.0.0.1')),
        String(gunzipSync(await promisify(gzip)('zipped'))),
        (await promisify(execFile)('echo', ['spawned'])).stdout,
        (await import('data:text/javascript,export default "imported"')).default,
      ];
    });
    assert.deepEqual(seen, ['served', 'zipped', 'spawned\n', 'imported']);
  });

  it('names an inherited socket, and leaves it working', async () => {
    const echo = createServer((socket) => socket.pipe(socket));
    const { port } = (await listening(echo, 0, '127.0.0.1')).address();
    const client = connect(port, '127.0.0.1');
    await Promise.all([once(client, 'connect'), once(echo, 'connection')]);
    const datagrams = createSocket('udp4').bind(0, '127.0.0.1');
    await once(datagrams, 'listening');
    try {
      await refuses(() => client.write('x'), new RegExp(`inherited socket to 127.0.0.1:${port}`));
      await refuses(() => client.end(), /inherited socket/);
      const own = datagrams.address().port;
      await refuses(() => datagrams.send('x', own, '127.0.0.1'), /inherited socket on 127/);
      await assert.rejects(
        run(() => once(client, 'data')),
        /never settle.*sockets/,
      );
      await run(() => once(client.destroy(), 'close'));
      assert.equal(await text(client.end('mine')), 'mine');
    } finally {
      for (const closable of [echo, datagrams]) closable.close();
      client.destroy();
    }
  });

  it("leaves connections, and a server's file, to the parent", async () => {
    const path = join(folder(), 'socket');
    let served = 0;
    const server = await listening(
      createServer((socket) => socket.end(String(++served))),
      path,
    );
    const seen = await run(async () => {
      const answer = await text(connect(path));
      await once(server.close(), 'close');
      return [answer, served];
    });
    assert.deepEqual(seen, ['1', 0]);
    assert.equal(await text(connect(path)), '2');
    server.close();
  });

  it("takes no connection from the parent's pools", async () => {
    const server = http.createServer((_, response) => response.end('hello'));
    const url = `http://127.0.0.1:${(await listening(server, 0, '127.0.0.1')).address().port}`;
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    const askAll = async () => [
      await (await fetch(url)).text(),
      await text((await once(http.get(url), 'response'))[0]),
      await text((await once(http.get(url, { agent }), 'response'))[0]),
    ];
    try {
      await askAll();
      assert.deepEqual(await run(askAll), ['hello', 'hello', 'hello']);
    } finally {
      server.close().closeAllConnections();
    }
  });

  it("keeps the limits and time-outs of fetch's agent", async () => {
    const server = http.createServer(({ url }, response) => url === '/never' || response.end(url));
    const origin = `http://127.0.0.1:${(await listening(server, 0, '127.0.0.1')).address().port}`;
    const get = (path) =>
      fetch(origin + path)
        .then((response) => response.text())
        .catch(({ cause }) => cause.code);
    await get('/');
    const key = [2, 1]
      .map((version) => Symbol.for(`undici.globalDispatcher.${version}`))
      .find((each) => each in globalThis);
    const usual = globalThis[key];
    globalThis[key] = new usual.constructor({ maxResponseSize: 5, headersTimeout: 1500 });
    try {
      const waiting = get('/never');
      await once(server, 'request');
      const seen = await run(() => Promise.all(['/a', '/too-long', '/never'].map(get)));
      assert.deepEqual(seen, ['/a', 'UND_ERR_RES_EXCEEDED_MAX_SIZE', await waiting]);
      assert.equal(seen[2], 'UND_ERR_HEADERS_TIMEOUT');
    } finally {
      globalThis[key] = usual;
      server.close().closeAllConnections();
    }
  });

  it("gives the addresses of the parent's sockets, in a nested run too", async () => {
    const server = await listening(createServer(), 0, '127.0.0.1');
    const client = connect(server.address().port, '127.0.0.1');
    const datagrams = createSocket('udp4').bind(0, '127.0.0.1');
    await Promise.all([once(client, 'connect'), once(datagrams, 'listening')]);
    const addresses = () => [server.address(), datagrams.address(), client.remotePort];
    try {
      const seen = await run(async () => [await run(addresses), addresses()]);
      assert.deepEqual(seen, [addresses(), addresses()]);
    } finally {
      client.destroy();
      for (const closable of [server, datagrams]) closable.close();
    }
  });

  it("looks up names while the parent's look-ups fill the thread pool", async () => {
    const resolve = () => lookup('localhost', { family: 4 });
    let busy = true;
    const lanes = Array.from({ length: 1000 }, async () => {
      while (busy) await resolve();
    });
    try {
      for (let i = 0; i < 4; i++) assert.equal((await run(resolve)).address, '127.0.0.1');
    } finally {
      busy = false;
      await Promise.all(lanes);
    }
  });

  it("keeps none of the parent's sockets open", async () => {
    const note = join(folder(), 'pid');
    const stop = new AbortController();
    let running;
    const body = () => {
      fs.writeFileSync(`${note}.new`, String(process.pid));
      fs.renameSync(`${note}.new`, note);
      return sleep(600_000);
    };
    await assertSocketsClose(() => {
      running = run(body, { signal: stop.signal });
      return until('the clone', () => fs.existsSync(note) && Number(fs.readFileSync(note)));
    }).finally(() => stop.abort());
    await assert.rejects(running, { name: 'AbortError' });
  });

  it("takes snapshots of its own, and leaves the parent's whole", async () => {
    const bytes = Buffer.alloc(1 << 20);
    const snap = snapshot.capture({ buffers: [bytes] });
    const changes = await run(() => {
      assert.throws(() => snap.diff(bytes), /belongs to the parent/);
      snap.release();
      const own = snapshot.capture({ buffers: [bytes] });
      bytes[5] = 1;
      return own.diff(bytes);
    });
    assert.deepEqual([changes, snap.diff(bytes)], [[{ offset: 5, length: 1 }], []]);
    snap.release();
  });

  it('names a Worker and a child process', async () => {
    const source = `const { parentPort } = require('worker_threads');
      parentPort.on('message', (message) => parentPort.postMessage(message));`;
    const worker = new Worker(source, { eval: true });
    const echoes = () => {
      worker.postMessage('hello');
      return once(worker, 'message');
    };
    const child = spawn('sleep', ['600']);
    try {
      await echoes();
      await refuses(echoes, /used a Worker/);
      await refuses(() => new Worker('', { eval: true }), /started a Worker/);
      await refuses(() => child.kill(), /child process/);
      assert.deepEqual(await echoes(), ['hello']);
    } finally {
      child.kill('SIGKILL');
      await Promise.all([once(child, 'exit'), worker.terminate()]);
    }
    assert.equal(child.signalCode, 'SIGKILL');
  });
});
