// One trial of a peer, in a fresh process.
//
// A peer's arguments are: slots, seed, warm-up operations, operations, graceNs, allowanceNs. It
// gives up once it has taken more than graceNs + allowanceNs for each operation done. It prints one
// line of JSON, and exits when its standard input ends, so that its memory can be read first.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { createRandom } from '../../dist/base/random.js';
import { expectedChecksum, NODE_BYTES, slotCount } from '../../dist/bench/workloads/tree-model.js';
import { watchMemory } from './memory.mjs';

/** A peer is hopeless once it runs this many times slower than forkmark's first trial. */
const HOPELESS_SLOWDOWN = 8;
const NS_PER_MS = 1e6;

async function execute(peer, command, timeoutMs) {
  const [program, ...args] = command.map(String);
  const child = spawn(program, args, { timeout: Math.ceil(timeoutMs), killSignal: 'SIGKILL' });
  const memory = watchMemory(child.pid, peer);
  const said = [];
  let answer;
  createInterface({ input: child.stderr }).on('line', (line) => said.push(line));
  createInterface({ input: child.stdout }).on('line', (line) => {
    if (!line.startsWith('{')) return void said.push(line);
    answer = { ...JSON.parse(line), peakMemoryBytes: memory.stop() };
    child.stdin.end();
  });
  try {
    await once(child, 'close');
  } finally {
    memory.stop();
  }
  if (answer) return answer;
  if (child.killed) throw new Error(`no result after ${Math.round(timeoutMs / 1000)} s`);
  const clue = said.find((line) => /error|memory/i.test(line)) ?? said[0] ?? 'no message';
  throw new Error(`ended with ${child.signalCode ?? `status ${child.exitCode}`}: ${clue}`);
}

function check(answer, model) {
  const { liveBytes, seed, warmUpOperations, operations } = model;
  if (answer.operations < operations) {
    const percent = Math.floor((100 * answer.operations) / operations);
    throw new Error(`gave up at ${percent}%, over ${HOPELESS_SLOWDOWN} times slower than forkmark`);
  }
  if (answer.nodeBytes !== NODE_BYTES) throw new Error(`a node takes ${answer.nodeBytes} bytes`);
  const random = createRandom(seed);
  const right = expectedChecksum({ liveBytes, random, operations: warmUpOperations + operations });
  if (answer.checksum !== right) throw new Error(`checksum ${answer.checksum}, not ${right}`);
}

/** Does the work of `model`, a forkmark trial. Returns its measurements, or `{ failure }`. */
export async function runPeerTrial(peer, { limitBytes, variant }, model) {
  const allowedMs = HOPELESS_SLOWDOWN * model.elapsedMs;
  // Room for the longest single stall.
  const graceMs = 3000 + model.elapsedMs;
  const args = [
    ...[slotCount(model.liveBytes), model.seed, model.warmUpOperations, model.operations],
    ...[graceMs, allowedMs / model.operations].map((ms) => Math.ceil(ms * NS_PER_MS)),
  ];
  const command = peer.command(args, limitBytes ?? model.limitBytes, variant, model.heapFactor);
  try {
    const answer = await execute(peer, command, 15_000 + graceMs + allowedMs);
    check(answer, model);
    return {
      checksum: answer.checksum,
      opsPerSecond: (1e9 * answer.operations) / answer.elapsedNs,
      latency: { p999Ms: answer.p999Ns / NS_PER_MS, maxMs: answer.worstNs / NS_PER_MS },
      peakMemoryBytes: answer.peakMemoryBytes,
      cycleCount: answer.cycles,
      marksMs: (answer.marksNs ?? []).map((ns) => ns / NS_PER_MS),
    };
  } catch (error) {
    return { failure: error.message };
  }
}
