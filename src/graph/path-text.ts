import { escapeControls } from '../base/terminal-text.js';
import type { GraphNode, RetainingStep } from './heap-graph.js';

const MAX_NAME_CHARACTERS = 100;
const STEPS_AT_EACH_END = 12;

/** A name from a heap, short and with nothing in it that a terminal would act on. */
export function printable(name: string): string {
  const short = name.length > MAX_NAME_CHARACTERS ? `${name.slice(0, MAX_NAME_CHARACTERS)}…` : name;
  return escapeControls(short);
}

export function nodeText({ name, label, id }: GraphNode): string {
  return `${printable(label === undefined ? name : `${name} ${label}`)} @${printable(String(id))}`;
}

/** One line for each step, from the root down. Internal steps and a long middle are left out. */
export function pathLines(path: readonly RetainingStep[], internalSteps = 0): string[] {
  const line = (step: RetainingStep): string => `  ${printable(step.edge)} -> ${nodeText(step)}`;
  const folds = internalSteps >= 2;
  const start = folds ? ['(root)', `  … ${internalSteps} steps inside the runtime`] : ['(root)'];
  const steps = folds ? path.slice(internalSteps) : path;
  const hiddenSteps = steps.length - 2 * STEPS_AT_EACH_END;
  if (hiddenSteps < 2) return [...start, ...steps.map(line)];
  return [
    ...start,
    ...steps.slice(0, STEPS_AT_EACH_END).map(line),
    `  … ${hiddenSteps} more steps`,
    ...steps.slice(-STEPS_AT_EACH_END).map(line),
  ];
}
