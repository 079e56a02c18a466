// Bugs in the native marker that the model test must find. Each replaces text that occurs once in
// a file of native/. A header names the `unit` that is compiled with it.

const brisk = (layout) => ({ scenario: 'brisk', collector: 'stw', layout });
const threaded = { scenario: 'verified', collector: 'stw', layout: 'split' };
const inTracer = { file: 'mark/tracer.h', unit: 'mark/marker.cc' };

export const MARKER_BUGS = {
  'a full stack loses a ref': {
    ...inTracer,
    replace: ['{work_.bottom + kept, work_.top}', '{work_.bottom + kept + 1, work_.top}'],
    run: brisk('split'),
  },
  'a block gives up only one batch of its objects': {
    ...inTracer,
    replace: ['work_.nextClaimed += count;', 'work_.nextClaimed = work_.endClaimed;'],
    run: brisk('inline'),
  },
  'a large array ends with its first block': {
    ...inTracer,
    replace: ['*work_.top++ = next;', ';'],
    run: brisk('split'),
  },
  'refs that are being prefetched never wait': {
    file: 'mark/waiting_refs.cc',
    replace: ['if (ref != 0) add(std::exchange(ref, 0));', 'ref = 0;'],
    run: brisk('inline'),
  },
  'a thread keeps its last marks to itself': {
    ...inTracer,
    replace: ['marks_.publish();', ''],
    run: threaded,
  },
  'what one thread sends to another is lost': {
    file: 'mark/courier.h',
    unit: 'mark/marker.cc',
    replace: ['work_.waiting.addSoon(received);', ';'],
    run: threaded,
  },
  'the portable filter drops data': {
    file: 'mark/kernels.cc',
    replace: ['bounds.admit(word)', 'job.objects.hold(word)'],
    run: brisk('split'),
  },
};
