// Mocha's dot reporter, which also writes the run's counts to the file that `counts` names.
const { writeFileSync } = require('node:fs');
const { reporters } = require('mocha');

module.exports = class extends reporters.Dot {
  constructor(runner, options) {
    super(runner, options);
    const { counts } = options.reporterOption;
    runner.once('end', () => writeFileSync(counts, JSON.stringify(runner.stats)));
  }
};
