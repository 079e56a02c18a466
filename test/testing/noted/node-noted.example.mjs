import { test } from 'node:test';
import { isolated } from 'forkmark/testing';

test(
  'has a subtest',
  isolated((t) => t.test('fails', () => Promise.reject(new Error()))),
);
