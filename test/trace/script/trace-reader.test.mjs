import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { textChunks } from '../../../dist/formats/text.js';
import { TraceParser } from '../../../dist/trace/script/trace-parser.js';
import { readTrace } from '../../../dist/trace/script/trace-reader.js';
import { useSandbox } from '../../profile/sandbox.mjs';

const MARK = { name: 'mark', ph: 'X', pid: 1, tid: 2, ts: 10, dur: 5, args: { text: 'é]}"\\' } };
const mark = JSON.stringify(MARK);

describe('the trace reader', () => {
  const sandbox = useSandbox();
  let warnings;
  async function read(content) {
    const events = [];
    warnings = [];
    const path = sandbox.write('trace.json', content);
    for await (const batch of readTrace(path, (warning) => warnings.push(warning))) {
      for (const [, event] of batch) events.push(event);
    }
    return events;
  }
  async function parse(bytes, chunkBytes) {
    async function* chunks() {
      for (let at = 0; at < bytes.length; at += chunkBytes)
        yield bytes.subarray(at, at + chunkBytes);
    }
    const file = new TraceParser(chunks());
    const records = [];
    for await (const batch of file.records()) records.push(...batch);
    return { records, truncation: file.truncation };
  }
  async function columns(records, ...fields) {
    const events = await read(JSON.stringify(records.map((r) => ({ pid: 1, tid: 1, ...r }))));
    return events.map((event) => fields.map((field) => event[field]));
  }

  const forms = {
    'an array': `[${mark}]`,
    'an array that was never closed': `[\n${mark}\n`,
    'an array that stops at a comma': `[${mark},\r\n`,
    'an array that ends with an empty event': `[${mark},{}]`,
    'an object with other members': `{"a":{"traceEvents":[1]},"n":1,"traceEvents":[${mark}],"z":"]"}`,
    'a comma after the last event and member': `{"traceEvents":[${mark},],}`,
    'a byte order mark': `\ufeff[${mark}]`,
    'UTF-16': Buffer.from(`\ufeff[${mark}]`, 'utf16le'),
    gzip: gzipSync(`[${mark}]`),
    'numbers as text': JSON.stringify([{ ...MARK, pid: '1', tid: '2', ts: '10', dur: '5' }]),
  };
  for (const [form, content] of Object.entries(forms)) {
    it(`takes ${form}`, async () => {
      const events = await read(content);
      assert.deepEqual(
        events.map((e) => [e.name, e.pid, e.tid, e.timeUs, e.durationUs, e.args]),
        [['mark', 1, 2, 10, 5, MARK.args]],
      );
      assert.deepEqual(warnings, []);
    });
  }

  it('finds the same events wherever the chunks end', () => {
    const sameEvents = async (values, chunkBytes, indent) => {
      const traceEvents = values.map((value) => ({ ...MARK, args: { value } }));
      const text = JSON.stringify({ before: values, traceEvents, after: 1 }, null, indent);
      const { records } = await parse(Buffer.from(text), chunkBytes);
      assert.equal(JSON.stringify(records.map(({ args }) => args.value)), JSON.stringify(values));
    };
    const inputs = [fc.array(fc.jsonValue()), fc.integer({ min: 1, max: 9 }), fc.nat(2)];
    return fc.assert(fc.asyncProperty(...inputs, sameEvents), { seed: 1, numRuns: 50 });
  });

  it('reads every whole event of a trace that is cut off, wherever that is', async () => {
    const start = '{"traceEvents":[';
    const event = JSON.stringify({ ...MARK, more: [true, null, -1.5e-7, '\u0001é"'] });
    const bytes = Buffer.from(`${start}${event},${event}],"other":{"a":1}}`);
    for (let length = start.length; length < bytes.length; length++) {
      const { records, truncation } = await parse(bytes.subarray(0, length), 64);
      const whole = Math.floor((length - start.length + 1) / (Buffer.byteLength(event) + 1));
      assert.equal(records.length, whole);
      assert.match(truncation, new RegExp(`ends at byte ${length}\\b`));
    }
  });

  it('says that a trace is cut off, gzipped or not', async () => {
    const text = `{"traceEvents":[${mark},${mark}`;
    for (const content of [text, gzipSync(`${text},{"na`).subarray(0, -8)]) {
      assert.equal((await read(content)).length, 2);
      assert.match(warnings.join(), /trace\.json' is cut off after event 2 \('mark'\).* truncated/);
    }
  });

  it('gives a slow reader all that a truncated gzip holds', async () => {
    const text = `[${`${mark},`.repeat(2700)}`;
    let read = '';
    const reading = async () => {
      for await (const chunk of textChunks(Readable.from([gzipSync(text).subarray(0, -8)]))) {
        read += chunk.toString('latin1');
        await setTimeout(20);
      }
    };
    await assert.rejects(reading(), /gzip data is truncated/);
    assert.equal(read.length, Buffer.byteLength(text));
  });

  it('joins spans by time, whatever the order of the records', () => {
    const records = [
      ...[
        ['B', 'outer', 0],
        ['B', 'inner', 1],
        ['E', '', 3],
        ['E', '', 7],
      ],
      ...[
        ['B', 'next', 8],
        ['E', '', 13],
        ['b', 'job', 2],
        ['e', 'job', 22],
      ],
    ].map(([ph, name, ts]) => ({ ph, name, ts, id: 1 }));
    const sameSpans = async (shuffled) => {
      const spans = await columns(shuffled, 'name', 'durationUs');
      assert.equal(spans.sort().join(' '), 'inner,2 job,20 next,5 outer,7');
    };
    const orders = fc.shuffledSubarray(records, { minLength: records.length });
    return fc.assert(fc.asyncProperty(orders, sameSpans), { seed: 1 });
  });

  it('joins many open spans of one id, by name and across threads', async () => {
    const half = (ph, tid, startUs) =>
      Array.from({ length: 5000 }, (_, n) => ({ ph, tid, id: 1, name: `n${n}`, ts: startUs + n }));
    const durations = await columns([...half('b', 1, 0), ...half('e', 2, 5000)], 'durationUs');
    assert.deepEqual(durations.flat(), Array(5000).fill(5000));
  });

  it('ignores a name in metadata that is no text', async () => {
    const named = { ph: 'M', name: 'process_name', args: { name: { toString: 1 } } };
    assert.deepEqual(await columns([named, MARK], 'processName'), [['process 1']]);
  });

  it('applies names that come last, each thread within its process', async () => {
    const named = (name, pid, text) => ({ ph: 'M', name, pid, tid: 2, args: { name: text } });
    const records = [MARK, { ...MARK, pid: 3 }, { ...MARK, pid: 'GPU', tid: 'stream' }];
    records.push(named('process_name', 1, 'app'), named('thread_name', 3, 'marker'));
    assert.deepEqual(await columns(records, 'pid', 'processName', 'threadName'), [
      [1, 'app', 'thread 2'],
      [3, 'process 3', 'marker'],
      [-1, 'GPU', 'stream'],
    ]);
  });

  it('joins B and E within each thread, and keeps what has no partner', async () => {
    const records = [
      { ph: 'B', name: 'outer', ts: 0, tts: 1, args: { a: 1 } },
      { ph: 'B', name: 'inner', ts: 1 },
      { ph: 'B', name: 'open', ts: 2, tid: 2 },
      { ph: 'E', ts: 3 },
      { ph: 'E', ts: 7, tts: 5, args: { b: 2 } },
      { ph: 'E', name: 'stray', ts: 9 },
    ];
    assert.deepEqual(
      await columns(records, 'name', 'phase', 'durationUs', 'cpuUs', 'unfinished', 'args'),
      [
        ['inner', 'X', 2, undefined, false, {}],
        ['outer', 'X', 7, 4, false, { a: 1, b: 2 }],
        ['stray', 'E', 0, undefined, false, {}],
        ['open', 'X', 7, undefined, true, {}],
      ],
    );
  });

  it('joins async spans that overlap, share an id or end on another thread', async () => {
    const cycle = (ph, id, tid, ts) => ({ name: 'cycle', cat: 'gc', ph, id, tid, ts });
    const begins = [cycle('b', 1, 1, 0), cycle('b', 2, 1, 1), cycle('b', 1, 2, 2)];
    const ends = [cycle('e', 1, 1, 10), cycle('e', 2, 3, 21), cycle('e', 1, 2, 32)];
    assert.deepEqual(await columns([...begins, ...ends], 'phase', 'id', 'tid', 'durationUs'), [
      ['b', '1', 1, 10],
      ['b', '2', 1, 20],
      ['b', '1', 2, 30],
    ]);
  });

  const broken = [
    ['', /the file is empty/],
    ['{"nodes":[]}', /there is no "traceEvents"/],
    ['hello', /not a trace: expected a JSON array of events/],
    ['{"traceEvents":5}', /expected '\[' but found '5\}'/],
    ['{"nodes":[', /truncated: it ends at byte 10/],
    [`[${mark.slice(0, -1)},${mark}`, /the event at byte 1 is not valid JSON/],
    [`[${mark} ${mark}]`, /after event 1 \('mark'\): .*expected ',' or '\]'/],
    [`[${mark},{"name":"sweep",ts:1}]`, /after event 1 \('mark'\): .* is not valid JSON/],
    [`[{"args":${'['.repeat(1000)}`, /event at byte 1 is nested deeper than the limit of 1000/],
    [
      '[{"name":"sweep","ph":"X","ts":"soon"}]',
      /event 1 \('sweep'\): "ts" must be a number, not 'soon'/,
    ],
    ['[{"name":"sweep","ph":"X","ts":1,"dur":-2}]', /"dur" must be 0 or more/],
    ['[{"name":"sweep","ts":1}]', /"ph" is missing/],
    ['[null]', /event 1 \(null\): an event must be an object/],
    [gzipSync(`[${mark}]`).fill(0, 20), /gzip data is damaged/],
  ];
  it('names the event and the fault in a broken trace', async () => {
    for (const [content, message] of broken) {
      await assert.rejects(read(content), { code: 'ERR_BROKEN_TRACE', message });
    }
  });
});
