// Harness: one-build
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { containerLimits } from '../../dist/process/container.js';
import { scratchFolder } from '../support/results.mjs';

describe("a container's limits", () => {
  const path = scratchFolder();
  function limitsWith(membership, files) {
    const inGroups = Object.entries(files).map(([name, text]) => [`sys/fs/cgroup/${name}`, text]);
    for (const [name, text] of [['proc/self/cgroup', membership], ...inGroups]) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), `${text}\n`);
    }
    return containerLimits(path());
  }
  const NONE = { cores: Infinity, memoryBytes: Infinity, freeBytes: Infinity };

  it('are the tightest of a group and those above it', () => {
    const limits = limitsWith('0::/pod/box', {
      'pod/cpu.max': '400000 100000',
      'pod/memory.max': '1000',
      'pod/memory.stat': 'anon 200\nfile 600\nshmem 100\nanon_thp 7',
      'pod/box/cpu.max': '150000 100000',
      'pod/box/memory.max': 'max',
    });
    assert.deepEqual(limits, { cores: 1.5, memoryBytes: 1000, freeBytes: 700 });
  });

  it('are found in version 1, where Docker mounts the group as the root', () => {
    const limits = limitsWith('4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n1:cpuset:/b', {
      'cpu/cpu.cfs_quota_us': '50000',
      'cpu/cpu.cfs_period_us': '100000',
      'memory/memory.limit_in_bytes': '2000',
      'memory/memory.stat': 'rss 1\nshmem 1\ntotal_rss 400\ntotal_shmem 100',
    });
    assert.deepEqual(limits, { cores: 0.5, memoryBytes: 2000, freeBytes: 1500 });
  });

  it('are infinite where none is set, and where there are no groups', () => {
    assert.deepEqual(containerLimits(path()), NONE);
    const files = {
      'cpu.max': 'max 100000',
      'cpu/cpu.cfs_quota_us': '-1',
      'cpu/cpu.cfs_period_us': '100000',
    };
    assert.deepEqual(limitsWith('1:cpu:/\n0::/', files), NONE);
  });
});
