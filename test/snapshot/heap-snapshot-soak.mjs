// Writes heap snapshots from clones while the program allocates, and checks every file.
//
//   node test/snapshot/heap-snapshot-soak.mjs [--count 200] [--worker] [--churn 20000] [--parallel 1]
//
// Run it with each Node to be checked; one build of the addon serves them all.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { isMainThread, Worker, workerData } from 'node:worker_threads';

/** Replaces objects in a ring, so that some die young and some old. Returns one step. */
function churn(ringLength) {
  const ring = new Array(ringLength);
  let next = 0;
  return () => {
    for (let i = 0; i < 2000; i++, next++) {
      const bytes = next % 500 === 0 ? Buffer.alloc(20_000) : null;
      ring[next % ringLength] = { name: `item ${next}`, list: [next, next / 3], bytes };
    }
  };
}

function churnBetweenTurns(ringLength) {
  const step = churn(ringLength);
  const timer = setInterval(step, 5);
  return () => clearInterval(timer);
}

class SoakWitness {}

/** With JSON.parse, so that the check shares nothing with forkmark's reader. */
function check(path, fewestWitnesses, mostWitnesses) {
  const { snapshot, nodes, edges, strings } = JSON.parse(readFileSync(path, 'utf8'));
  const { node_fields: fields, edge_fields: edgeFields, node_types: types } = snapshot.meta;
  const [type, name, edgeCount] = ['type', 'name', 'edge_count'].map((f) => fields.indexOf(f));
  assert.equal(nodes.length, snapshot.node_count * fields.length, 'node count');
  assert.equal(edges.length, snapshot.edge_count * edgeFields.length, 'edge count');
  let witnesses = 0;
  let edgeTotal = 0;
  for (let at = 0; at < nodes.length; at += fields.length) {
    const isObject = types[type][nodes[at + type]] === 'object';
    if (isObject && strings[nodes[at + name]] === SoakWitness.name) witnesses++;
    edgeTotal += nodes[at + edgeCount];
  }
  assert.equal(edgeTotal, snapshot.edge_count, "the nodes' edges");
  for (let at = edgeFields.indexOf('to_node'); at < edges.length; at += edgeFields.length) {
    assert.ok(edges[at] < nodes.length && edges[at] % fields.length === 0, 'an edge to no node');
  }
  assert.ok(fewestWitnesses <= witnesses && witnesses <= mostWitnesses, `${witnesses} witnesses`);
}

async function soak(count, parallel, folder) {
  // Only this much of the package, since every file holds all the code that is loaded.
  const { writeHeapSnapshot } = await import('../../dist/snapshot/heap-snapshot.js');
  const witnesses = [];
  let valid = 0;
  const writeInTurn = async (_, lane) => {
    while (witnesses.length < count) {
      // One more each time, so that a stale file does not pass.
      const number = witnesses.push(new SoakWitness());
      try {
        const path = await writeHeapSnapshot(join(folder, `${lane}.heapsnapshot`));
        check(path, number, witnesses.length);
        valid++;
      } catch (thrown) {
        console.error(`File ${number}: ${thrown.message}`);
      }
    }
  };
  await Promise.all(Array.from({ length: parallel }, writeInTurn));
  return valid;
}

async function main() {
  const { values } = parseArgs({
    options: {
      count: { type: 'string', default: '200' },
      churn: { type: 'string', default: '20000' },
      parallel: { type: 'string', default: '1' },
      worker: { type: 'boolean', default: false },
    },
  });
  const [count, ringLength, parallel] = [values.count, values.churn, values.parallel].map(Number);
  assert.ok(
    [count, ringLength, parallel].every((n) => Number.isInteger(n) && n > 0),
    'Give whole numbers.',
  );
  const folder = mkdtempSync(join(tmpdir(), 'forkmark-soak-'));
  const worker = values.worker && new Worker(new URL(import.meta.url), { workerData: ringLength });
  const stopChurn = churnBetweenTurns(ringLength);
  const valid = await soak(count, parallel, folder);
  stopChurn();
  if (worker) await worker.terminate();
  rmSync(folder, { recursive: true });
  const company = worker ? 'a busy Worker' : 'no Worker';
  console.log(`${valid} of ${count} valid files on Node ${process.versions.node}, ${company}`);
  if (valid < count) process.exitCode = 1;
}

if (isMainThread) await main();
else for (const step = churn(workerData); ; ) step();
