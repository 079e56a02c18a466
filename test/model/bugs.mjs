// Collector bugs that the model test must find. Each replaces text that occurs once in a file of
// dist/, and names the part of the model test that runs against it.

const brisk = (collector, layout = 'inline') => ({ scenario: 'brisk', collector, layout });

const stepped = (collector) => ({ scenario: 'stepped', collector, layout: 'inline' });

export const BUGS = {
  'small objects are not spared': {
    file: 'heap/pool.js',
    replace: ['this.spare(start, end);', ';'],
    run: brisk('fork'),
  },
  'large objects are not spared': {
    file: 'heap/pool.js',
    replace: ['store.memory.spared[ref >>> 5] = 1;', ';'],
    run: brisk('copy'),
  },
  'the block under the sweep cursor is not spared': {
    file: 'heap/pool.js',
    replace: ['this.block >= store.sweepCursor', 'this.block > store.sweepCursor'],
    run: { scenario: 'full', collector: 'stw', layout: 'inline' },
  },
  'runs outlive the capture': {
    file: 'heap/store.js',
    replace: ['pool.retireRun();', ';'],
    run: brisk('stw'),
  },
  'the barrier drops one entry of each batch': {
    file: 'collect/mark-log.js',
    replace: ['const { batch } = this;', '$& if (this.batched > 0) this.batched--;'],
    run: brisk('barrier'),
  },
  'the barrier overruns a full log': {
    file: 'collect/mark-log.js',
    replace: [' || this.batched > this.freeSlots()', ''],
    run: brisk('barrier'),
  },
  'truncating the stack has no barrier': {
    file: 'heap/stack.js',
    replace: ['this.write(index, this.slots[index]);', ';'],
    run: brisk('barrier'),
  },
  "one in eight of a weak ref's log entries is dropped": {
    file: 'collect/mark-log.js',
    replace: ['this.unpublished.push(ref);', 'if (this.shadedObjects % 8 < 7) $&'],
    run: brisk('copy'),
  },
  'a completion record need not cover the log': {
    file: 'collect/mark-log.js',
    replace: ['/* Control.DoneLog */) === this.head', '/* Control.DoneLog */) <= this.head'],
    run: brisk('copy'),
  },
  "the last cycle's completion record is accepted": {
    file: 'collect/mark-log.js',
    replace: [
      '/* Control.DoneCycle */) !== this.cycle',
      '/* Control.DoneCycle */) < this.cycle - 1',
    ],
    run: brisk('fork'),
  },
  "a failed marker's marks are kept": {
    file: 'collect/cycle.js',
    replace: [/store\.clearMarks\(\);(\s+run\.log)/, '$1'],
    run: { scenario: 'failing', collector: 'fork', layout: 'inline' },
  },
  'a weak ref hands out a condemned object': {
    file: 'heap/weak.js',
    replace: ['return store.survives(ref) ?', 'return true ?'],
    run: brisk('stw'),
  },
  "a weak map's overwritten value has no barrier": {
    file: 'heap/weak-map.js',
    replace: ['cycle.shade(this.words[slot + 1]);', ';'],
    run: brisk('barrier'),
  },
  'filling and copying have no barrier': {
    file: 'heap/arrays.js',
    replace: ['this.write(word, this.words[word], array);', ';'],
    run: brisk('barrier'),
  },
  'a restore keeps the marks of the cycle that it cancels': {
    file: 'collect/cycle.js',
    replace: [/store\.clearMarks\(\);(\s+store\.sweepCursor)/, '$1'],
    run: { scenario: 'restored', collector: 'copy', layout: 'inline' },
  },
  'the sweep leaves objects spared': {
    file: 'heap/sweeper.js',
    replace: ['spared.fill(0, first,', 'spared.fill(0, first + 1,'],
    run: brisk('barrier'),
  },
  'collect() settles for the cycle in flight': {
    file: 'collect/scheduler.js',
    replace: ['this.ledger.cycleNumber + 1;', 'this.ledger.cycleNumber + (this.inFlight ? 0 : 1);'],
    run: brisk('copy'),
  },
  "a split object's last plane is not cleared": {
    file: 'heap/pool.js',
    replace: ['i < planes.length;', 'i < Math.min(planes.length, 2);'],
    run: brisk('stw', 'split'),
  },
  "a split object's integer stays where its doubles move to": {
    file: 'heap/placement.js',
    replace: ['moves ? 0 - word : 0', '0'],
    run: brisk('stw', 'split'),
  },
  'filling has no defined barrier': {
    file: 'heap/arrays.js',
    replace: ['onStore(array, this.words[first + i], value);', ';'],
    run: stepped('incremental'),
  },
  'copying has no defined barrier': {
    file: 'heap/arrays.js',
    replace: ['onStore(to, this.words[target + i], this.words[source + i]);', ';'],
    run: stepped('incremental'),
  },
  'a mark in steps does not trace what a weak ref hands out': {
    file: 'collect/defined/stepped-marks.js',
    replace: ['this.queue.push(ref);', ';'],
    run: stepped('incremental'),
  },
  'a mark in steps ignores weak maps': {
    file: 'collect/defined/stepped-marks.js',
    replace: ['pairWords > 0', 'false'],
    run: stepped('generational'),
  },
  'an interrupted barrier costs no fallback': {
    file: 'collect/defined/cycle.js',
    replace: [/(barrier\.onStore\([\s\S]*?)this\.hasThrown = true;/, '$1'],
    run: stepped('generational'),
  },
  "what is allocated during a snapshot's mark passes for old": {
    file: 'collect/defined/cycle.js',
    replace: ['shaded.size > 0 && shaded.has(ref)', 'true'],
    run: stepped('generational'),
  },
  'a minor sweep passes over a block that has young objects': {
    file: 'collect/defined/sticky-sweeper.js',
    replace: ['store.links.freeGranules[block] ===', 'store.links.freeGranules[block] <='],
    run: stepped('generational'),
  },
  'the capture takes the sizes at which preparing began': {
    file: 'collect/cycle.js',
    replace: [
      /(native\.prepareCapture\(handle, )([\s\S]*native\.captureHeap\(handle, )/,
      '$1this.run.early ??= $2run.early ?? ',
    ],
    run: { scenario: 'racing', collector: 'copy', layout: 'split' },
  },
};
