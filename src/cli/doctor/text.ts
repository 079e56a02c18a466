import { alignColumns } from '../../base/terminal-text.js';
import type { Diagnosis } from './diagnosis.js';
import type { SelfTest } from './self-test.js';

type Row = readonly [name: string, verdict: string, detail: string];

function section(title: string, rows: readonly Row[]): string {
  return [title, ...alignColumns(rows, () => false).map((line) => `  ${line}`)].join('\n');
}

const yesOrNo = (works: boolean): string => (works ? 'yes' : 'no');

export function diagnosisText(diagnosis: Diagnosis): string {
  const { addon, snapshot, collectors, libgc, probes, probeError, settings } = diagnosis;
  const meaning = snapshot && (snapshot.note ?? `'snapshot' means '${snapshot.collector}' here.`);
  return [
    `Node ${diagnosis.node} on ${diagnosis.platform}\n${addon.error ?? `The addon is loaded. ${meaning ?? 'No collector can run.'}`}`,
    section(
      'Collectors:',
      collectors.map(({ name, available, reason, note }) => [
        name,
        yesOrNo(available),
        reason ?? note ?? '',
      ]),
    ),
    section('For programs that use the Boehm collector:', [
      ['libgc.so.1', yesOrNo(libgc.folder !== null), libgc.folder ?? libgc.reason ?? ''],
    ]),
    section(
      probeError === null ? 'OS calls:' : `OS calls were not probed, because ${probeError}`,
      probes.map(({ name, works, neededBy }) => [
        name,
        yesOrNo(works),
        neededBy.length > 0 ? `needed by ${neededBy.join(', ')}` : 'speeds things up',
      ]),
    ),
    section(
      'Settings:',
      settings.map(({ name, value, ok, matters }) => [
        name,
        `${value} (${ok ? 'fine' : 'CHECK'})`,
        matters,
      ]),
    ),
  ].join('\n\n');
}

export function selfTestText(results: readonly SelfTest[]): string {
  const figures = ({ captureMs, captureMsPerGiB }: SelfTest): string =>
    `isolated, no clone left; capture ${captureMs?.toFixed(2)} ms, plus ${captureMsPerGiB?.toFixed(2)} ms per GiB`;
  return section(
    'Self-test:',
    results.map((result) => [
      result.collector,
      result.passed ? 'passed' : 'FAILED',
      result.problem ?? figures(result),
    ]),
  );
}
