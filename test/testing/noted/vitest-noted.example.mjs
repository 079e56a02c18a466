import { isolated } from 'forkmark/testing';
import { expect, test, vi } from 'vitest';

vi.useFakeTimers();

test(
  'fails softly',
  isolated(() => expect.soft(1).toBe(2)),
);

for (const count of [1, 2]) {
  test(
    `expects ${count} assertions`,
    isolated(() => {
      expect.assertions(count);
      expect(1).toBe(1);
    }),
  );
}

const withFixture = test.extend({ answer: 42 });
withFixture(
  'gets a fixture',
  isolated(({ answer }) => expect(answer).toBe(42)),
);
