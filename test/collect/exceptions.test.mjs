// exceptions.slow.mjs plays every scene under every collector.
// Harness: one-build
import { strikeUnder } from '../exceptions/suite.mjs';

describe('an exception at each step of one cycle', () => {
  strikeUnder(['barrier'], { scenes: ['turns that only serve collect()'], leastStrikes: 100 });
});

describe('an exception at each step of a collector in TypeScript', () => {
  const scenes = ['minor cycles among stores'];
  strikeUnder(['generational'], { scenes, leastStrikes: 100, only: /^collect\/defined\// });
});
