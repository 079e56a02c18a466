import type { Command } from 'commander';

interface Flags {
  readonly json?: boolean;
  readonly selfTest?: boolean;
}

async function doctor(flags: Flags): Promise<void> {
  const { diagnose } = await import('./doctor/diagnosis.js');
  const { diagnosisText, selfTestText } = await import('./doctor/text.js');
  const { selfTest } = await import('./doctor/self-test.js');
  const diagnosis = diagnose();
  if (!flags.json) console.log(diagnosisText(diagnosis));

  const results = flags.selfTest && diagnosis.snapshot ? await selfTest() : undefined;
  if (flags.json) console.log(JSON.stringify({ ...diagnosis, selfTest: results }, null, 2));
  else if (results) console.log(`\n${selfTestText(results)}`);
  if (!diagnosis.snapshot || results?.some((result) => !result.passed)) process.exitCode = 1;
}

export function addDoctor(program: Command): void {
  program
    .command('doctor')
    .description("say which collectors work here, why the others don't, and which settings matter")
    .option('--json', 'print JSON')
    .option('--self-test', 'also prove isolation, time captures and look for leaked clones')
    .action(doctor);
}
