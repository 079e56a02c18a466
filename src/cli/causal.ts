import type { Command } from 'commander';

export function addCausal(program: Command): void {
  program.command('causal');
}
