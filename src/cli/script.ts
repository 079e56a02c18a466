import type { Command } from 'commander';

export function addScript(program: Command): void {
  program.command('script');
}
