// Bugs that the model test must find. Each is a patch to one file of native/libgc, with the features
// of the runs that hunt it, which are under `fork` unless `mode` says otherwise.
export const LIBGC_BUGS = {
  'mark procedures run in the clone, where their writes are lost': {
    file: 'clone.cc',
    replace: [
      /const RecordedEdges records(\(.*?\));(.*?)records\.count\(\)(.*?mark\(state, plan, )records/s,
      '$2(1 << 20)$3RecordedEdges$1',
    ],
    features: ['procedures'],
  },
  'a stopped thread can be cancelled': {
    file: 'threads.cc',
    replace: [/action\.sa_mask\.__val\[0\] \|= .*/, ''],
    mode: 'stw',
    features: ['cancellation'],
  },
  'a clone reads roots that the fork has wiped': {
    file: 'roots.cc',
    replace: [' " wf",', ''],
    features: ['wiped-roots'],
  },
  'a link is dropped although its slot is in use again': {
    file: 'state.cc',
    replace: ['if (heap.isDead(chore.address))', ''],
    features: ['links', 'frees'],
  },
  'a remark does not look at the pages that were written': {
    file: 'remark.cc',
    replace: ['marker_->rescan(offsets);', ''],
    features: ['links', 'long-links'],
  },
  'finalizers run in no order': {
    file: 'finalizers.cc',
    replace: ['if (order != Order::kNone)', 'if (false)'],
    features: ['finalizers'],
  },
  'GC_gc_no does not move at a capture': {
    file: 'cycle.cc',
    replace: [/(phase_ = Phase::kMark;\s+announceMarkEnd\(\);)/, '$1 GC_gc_no--;'],
    features: ['hidden-pointers'],
  },
  'the free lists are recorded before a callback that allocates': {
    file: 'world.cc',
    replace: [/(tell\(Event::kAfterStop\);.*?)(state\.roots\.gather\(.*?\);)/s, '$2 $1'],
    features: ['allocating-events'],
  },
  'a cycle starts although collection is disabled': {
    file: 'cycle.cc',
    replace: ['return GC_dont_gc == 0 && ', 'return '],
    features: ['disabling'],
  },
  'the marks of a killed clone are believed': {
    file: 'cycle.cc',
    replace: [
      'restartInPlace({"failed", "The clone has failed."});',
      'state_.marksAreFinal = true; return acceptMarks({});',
    ],
    features: ['kills'],
  },
};
