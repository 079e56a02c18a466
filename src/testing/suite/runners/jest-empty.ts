// The test file that warms jest up. See jest-worker.ts.
export {};
