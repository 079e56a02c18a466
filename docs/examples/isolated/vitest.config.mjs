export default { test: { include: ['vitest-*.example.mjs'], hookTimeout: 60_000 } };
