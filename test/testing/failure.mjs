import assert from 'node:assert/strict';

/** What a promise rejects with. */
export const failureOf = (promise) =>
  promise.then(
    () => assert.fail('The check passed.'),
    (thrown) => thrown,
  );
