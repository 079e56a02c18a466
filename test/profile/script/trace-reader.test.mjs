import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { EventSplitter } from '../../../dist/profile/script/event-splitter.js';
import { readTrace } from '../../../dist/profile/script/trace-reader.js';
import { useSandbox } from '../sandbox.mjs';

const MARK = { name: 'mark', ph: 'X', pid: 1, tid: 2, ts: 10, dur: 5, args: { text: 'é]}"\\' } };
const mark = JSON.stringify(MARK);

describe('the trace reader', () => {
  const sandbox = useSandbox();
  async function read(content) {
    const events = [];
    for await (const event of readTrace(sandbox.write('trace.json', content))) events.push(event);
    return events;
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
    });
  }

  it('finds the same events wherever the text is cut', () => {
    const sameEvents = (values, pieceChars, indent) => {
      const text = JSON.stringify({ before: values, traceEvents: values, after: 1 }, null, indent);
      const found = [];
      const splitter = new EventSplitter((json) => found.push(JSON.parse(json)));
      for (let at = 0; at < text.length; at += pieceChars)
        splitter.push(text.slice(at, at + pieceChars));
      splitter.finish();
      assert.equal(JSON.stringify(found), JSON.stringify(values));
    };
    const values = fc.array(fc.jsonValue());
    fc.assert(fc.property(values, fc.integer({ min: 1, max: 9 }), fc.nat(2), sameEvents), {
      seed: 1,
    });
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
    ['{"traceEvents":5}', /'5' is out of place\. A trace is/],
    [`{"traceEvents":[${mark},`, /after event 1 \('mark'\): the file is cut short/],
    [`[${mark},{"name":"sweep","ts":`, /at event 2 \('sweep'\): the file is cut short/],
    [`[${mark} ${mark}]`, /after event 1 \('mark'\): '\{' is out of place/],
    [`[${mark},{"name":"sweep",ts:1}]`, /at event 2 \('sweep'\): .*JSON/],
    [
      '[{"name":"sweep","ph":"X","ts":"soon"}]',
      /event 1 \('sweep'\): "ts" must be a number, not 'soon'/,
    ],
    ['[{"name":"sweep","ph":"X","ts":1,"dur":-2}]', /"dur" must be 0 or more/],
    ['[{"name":"sweep","ts":1}]', /"ph" is missing/],
    ['[null]', /event 1 \('null'\): an event must be an object/],
    [gzipSync(`[${mark}]`).subarray(0, 30), /unexpected end of file/],
  ];
  it('names the event and the fault in a broken trace', async () => {
    for (const [content, message] of broken) {
      await assert.rejects(read(content), { code: 'ERR_BROKEN_TRACE', message });
    }
  });
});
